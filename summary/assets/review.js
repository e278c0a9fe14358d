// The panel of corrections: the conversations that were changed or checked, the product names, and the downloads.

const REVIEW_ROWS = 12;

const isCorrected = () => corrections.names.size + corrections.quads.size + corrections.checked.size > 0;

function correctionsPanel() {
  const tools = el("div");
  function discard() {
    if (!confirm(words("discardSure"))) return;
    correct(() => ["names", "quads", "checked"].forEach((name) => corrections[name].clear()));
    drawPanel();
  }
  function showTools() {
    const buttons = [button("plain", downloadReport, words("saveCopy")), button("plain", discard, words("discard"))];
    const help = corrections.kept ? note(words("kept")) : el("p", "error", words("notKept"));
    fill(tools, help, isCorrected() && el("div", "tools", buttons));
  }
  showTools();
  return [words("corrections"), tools, labelsCard(), namesCard(showTools)];
}

function labelsCard() {
  const touched = [...new Set([...corrections.quads.keys(), ...corrections.checked])].map((index) => threads[index]);
  const list = el("ul", "ranking");
  const footer = growing(list, touched, REVIEW_ROWS, (thread) =>
    el("li", "below", countLink("", { thread: thread.index }, typed(threadName(thread))), threadStatus(thread)),
  );
  const label = words("downloadLabels", { conversations: amount(corrections.checked.size, "conversation") });
  const download = having(button("plain main", downloadLabels, label), { disabled: !corrections.checked.size });
  const tools = el("div", "tools", download, link("plain", commentsAddress({}), words("browse")));
  return section("labels", "opinions", note(words("labelsHelp")), tools, list, footer);
}

function namesCard(changed) {
  const search = having(el("input"), {
    type: "search",
    placeholder: words("findProduct"),
    ariaLabel: words("findProduct"),
  });
  const content = el("div");
  const opened = new Set();

  function rename(texts, name) {
    const product = productFor(name, texts);
    correct(() => {
      for (const text of texts) {
        if (givenNames.get(text) === product) corrections.names.delete(text);
        else corrections.names.set(text, product);
      }
    });
    opened.add(product);
    show();
    changed();
    search.focus({ preventScroll: true });
  }

  function show() {
    const counts = groupBy(countedOf(allRows()), (row) => row.product);
    const size = (product) => counts.get(product)?.length ?? 0;
    const products = productsContaining(search.value).sort((a, b) => size(b) - size(a));
    if (spellingsByProduct().has(DROPPED)) products.unshift(DROPPED);
    const list = el("div");
    const draw = (product) => productEntry(product, size(product), opened, rename);
    fill(
      content,
      list,
      growing(list, products, Math.max(REVIEW_ROWS, content.querySelectorAll("details").length), draw),
    );
  }

  search.oninput = () => fill(content) && show();
  show();
  const tools = el("div", "tools", button("plain main", downloadNames, words("downloadNames")), search);
  return section("names", "names", note(words("namesHelp")), tools, content);
}

let nameBoxes = 0; // numbers the boxes, since each needs an id for its suggestions

/** The product that `texts` get from a typed name. As in a names file, another case or spacing makes no new product. */
function productFor(name, texts) {
  if (!name.trim()) return DROPPED;
  const moving = new Set(texts);
  const stays = (product) =>
    spellingsByProduct()
      .get(product)
      .some((text) => !moving.has(text));
  const isTwin = (product) => spellingKey(product) === spellingKey(name) && stays(product);
  return productsContaining(name).find(isTwin) ?? oneLine(name);
}

/** A box with a product's name. Changing it calls `give(name)`. */
function nameBox(product, give) {
  const [box, list] = suggesting(`name-${nameBoxes++}`, productSuggestions, { value: product ?? "", type: "text" });
  box.onchange = () => {
    box.onchange = null; // the box is about to be removed, which would report the change again
    give(box.value);
  };
  return [box, list];
}

/** A product that opens to show its spellings. */
function productEntry(product, opinions, opened, rename) {
  const spellings = spellingsByProduct().get(product);
  const size = [amount(spellings.length, "spelling"), product !== DROPPED && amount(opinions, "opinion")].filter(
    Boolean,
  );
  const summary = el(
    "summary",
    "",
    el("b", "", typed(product ?? words("dropped"))),
    el("span", "note", size.join(" · ")),
  );
  const entry = having(el("details", "", summary), { open: opened.has(product) });

  /** Texts that differ only in case or spacing move together. */
  function spellingRow([key, texts]) {
    const label = product === DROPPED ? "restore" : "split";
    const split = key !== spellingKey(product ?? "") && button("plain", () => rename(texts, texts[0]), words(label));
    const box = nameBox(product, (name) => rename(texts, name));
    return el("div", "span-field spelling", field(typed(texts.join(" · ")), box), split);
  }

  function drawInside() {
    const whole = field(
      words("rename"),
      nameBox(product, (name) => rename(spellings, name)),
    );
    const drop = button("plain", () => rename(spellings, ""), words("drop"));
    const rows = [...groupBy(spellings, spellingKey)].map(spellingRow);
    entry.append(el("div", "entry", product !== DROPPED && el("div", "span-field", whole, drop), rows));
  }

  entry.ontoggle = () => {
    opened[entry.open ? "add" : "delete"](product);
    if (entry.open && entry.children.length === 1) drawInside();
  };
  if (entry.open) drawInside();
  return entry;
}
