// The report: a header, the filters, and the findings for the rows that pass them.

const [masthead, controls, content] = [el("header", "top"), el("div", "controls"), el("main")];
const drawn = { view: null, panel: null, version: null, products: null, language: null }; // what the page now shows

/** All that the sections are drawn from. */
function summarize() {
  const rows = countedOf(filteredRows());
  const products = productsOf(rows);
  const span = daySpan(rows);
  const shown = new Set(products.map((product) => product.key));
  const isShown = (side) => shown.has(side.product);
  const isWanted = (sides) => (view.getAll("product").length > 1 ? sides.every(isShown) : sides.some(isShown));
  return {
    rows,
    products,
    span,
    unit: span && unitFor(span),
    praise: topics(rows, "praise"),
    complaint: topics(rows, "complaint"),
    duels: view.has("sentiment") ? [] : duelsOf(filteredRows(true)).filter(isWanted),
    hasShares: !view.has("sentiment"), // of one sentiment, a share says nothing
  };
}

function drawMasthead(all) {
  const products = new Set(all.map((row) => row.product));
  products.delete(UNNAMED);
  const summary = words("summary", {
    opinions: amount(all.length, "opinion"),
    products: amount(products.size, "product"),
    comments: amount(about.comments, "comment"),
    conversations: amount(about.conversations, "conversation"),
  });
  const span = daySpan(all);
  const dates = span && el("p", "", [...new Set(span)].map((day) => dateName(day)).join(" – "));
  const tools = el(
    "nav",
    "tools",
    button("plain", () => downloadOpinions(selectedRows({})), words("csv")),
    button("plain", () => print(), words("print")),
    link("plain", address({ panel: "corrections" }), words("corrections")),
    having(link("plain", address({ lang: language === "en" ? "zh" : "en" }), words("otherLanguage")), { id: "lang" }),
  );
  const lines = el("div", "extent", having(el("p", "", summary), { id: "summary" }), dates);
  fill(masthead, el("div", "", el("h1", "", typed(document.title)), lines), tools);
}

/** For chosen products, their names and the way back. */
function chosenHeading() {
  const chosen = view.getAll("product");
  if (!chosen.length) return null;
  const title = chosen.length > 1 ? words("sideBySide") : typed(productName(chosen[0]));
  const back = link("back", address({ product: null }), `← ${words("allProducts")}`);
  return having(el("div", "", back, el("h2", "", title)), { id: "chosen" });
}

function methodSection() {
  const scored = allRows().some((row) => row.quad.score < 1);
  const corrected = corrections.names.size + corrections.quads.size > 0;
  const notes = ["methodLinks", "methodCounts", "methodShares", scored && "scoreHelp", corrected && "corrected"];
  return section(
    "method",
    "method",
    notes.filter(Boolean).map((key) => note(words(key))),
  );
}

/** The sections in the order that suits the view: one product, a comparison, or all. */
function sections(shown) {
  const pair = (...cards) => cards.some(Boolean) && el("div", "pair", cards);
  const [products, duels] = [productsSection(shown), duelsSection(shown)];
  const [themes, trend] = [themesSection(shown), trendSection(shown)];
  const verdicts = pair(topicsSection(shown, "complaint"), topicsSection(shown, "praise"));
  let middle = [pair(products, duels), verdicts, trend, themes];
  if (shown.products.length === 1) middle = [products, themes, verdicts, pair(trend, duels)];
  else if (view.has("product")) middle = [pair(products, duels), themes, verdicts, trend];
  return [findingsSection(shown), middle, likedSection(shown), methodSection()];
}

function drawPage() {
  const all = countedOf(allRows());
  const shown = summarize();
  const nothing = el("p", "card nothing", words(all.length ? "noMatch" : "noOpinions"));
  document.documentElement.lang = language;
  drawMasthead(all);
  drawFilters();
  fill(
    content,
    chosenHeading(),
    filterLine(shown.rows.length, all.length),
    shown.rows.length ? sections(shown) : nothing,
  );
}

/** The bar is built again only when its words or choices change, so that typing and tabbing in it go on undisturbed. */
function drawFilters() {
  if (drawn.language !== language || drawn.version !== corrections.version) fill(controls, filterBar());
  drawn.language = language;
  showFilterValues();
}

/** After a redraw, gives the keyboard back to the element that stands where `before` did, or else to the content. */
function restoreFocus(before) {
  if (before === document.body || before.isConnected) return;
  const hash = before.getAttribute("href");
  const twin = byId(before.id) ?? [...document.links].find((node) => node.getAttribute("href") === hash);
  (twin ?? content).focus({ preventScroll: true });
}

/** Brings the page up to date with the address and the corrections. */
function draw() {
  readAddress();
  const isNewView = drawn.view !== view.toString();
  if (isNewView || drawn.panel !== panelView.toString()) drawPanel();
  drawn.panel = panelView.toString();
  // Behind an open panel, corrections wait until it closes.
  if (!isNewView && (panel.open || drawn.version === corrections.version)) return;

  const focused = document.activeElement;
  const products = JSON.stringify(view.getAll("product"));
  drawPage();
  restoreFocus(focused);
  if (drawn.products !== null && drawn.products !== products) scrollTo(0, 0);
  having(drawn, { view: view.toString(), version: corrections.version, products });
}

content.tabIndex = -1;
document.body.append(masthead, controls, content, panel);
addEventListener("popstate", draw);
addEventListener("storage", (event) => {
  if (event.key !== STORAGE_KEY) return;
  loadCorrections(); // made in another tab, and would otherwise be overwritten by the next one made here
  drawn.panel = null;
  draw();
});
loadCorrections();
draw();
