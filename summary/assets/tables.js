// The two tables: products, and themes by product. On a narrow screen their rows fold, and nothing scrolls sideways.

const PRODUCT_ROWS = 8;
const THEME_ROWS = 12;
const PRODUCT_COLUMNS = 5;
const SORTS = { people: "mostDiscussed", praise: "mostPraised", complaint: "mostCriticised" };

const currentSort = () => (Object.hasOwn(SORTS, view.get("sort")) ? view.get("sort") : "people");
const heading = (scope, ...children) => having(el("th", "", children), { scope });

/** A table that leaves every count the room of the longest, so that its bars start on one line. */
function countTable(className, labels, body, sums) {
  const headings = labels.map((label) => heading("col", label));
  const table = el("table", className, el("thead", "", el("tr", "", headings)), body);
  table.style.setProperty("--digits", number(highest(sums.map((sum) => sum.opinions))).length);
  return table;
}

function sortedProducts(products) {
  const sort = currentSort();
  return products.toSorted((a, b) => b.sum[sort] - a.sum[sort]);
}

function productsSection({ products, hasShares }) {
  const sort = menu(
    Object.entries(SORTS).map(([key, label]) => [key, words(label)]),
    currentSort(),
  );
  having(sort, { id: "sort", ariaLabel: words("sort"), onchange: () => go(address({ sort: sort.value })) });

  const ticked = new Set();
  const compare = button("plain", () => go(address({ product: [...ticked], name: null })), words("compare"));
  compare.disabled = true;
  function tickBox(product) {
    const box = having(el("input"), { type: "checkbox", ariaLabel: words("tick", { product: productName(product) }) });
    box.onchange = () => {
      if (box.checked) ticked.add(product);
      else ticked.delete(product);
      compare.disabled = ticked.size < 2;
    };
    return el("label", "tick", box);
  }

  const several = products.length > 2;
  const scale = scaleOf(products.map(({ sum }) => sum));
  const body = el("tbody");
  const footer = growing(body, sortedProducts(products), PRODUCT_ROWS, ({ key: product, sum }) =>
    el(
      "tr",
      "",
      heading("row", el("div", "named", several && tickBox(product), spelledLink(product))),
      el("td", "people", countLink("", { product }, number(sum.people), el("span", "unit", peopleUnit(sum.people)))),
      el("td", "bars", el("div", "with-other", balance({ product }, sum, scale), otherCount({ product }, sum))),
      el("td", "share", hasShares && sum.share !== null && shareMark(product, sum)),
    ),
  );
  const labels = [words("product"), words("people"), words("opinions"), hasShares && words("share")];
  const tools = el("div", "below", barLegend(), several && compare);
  const table = countTable(
    "",
    labels,
    body,
    products.map(({ sum }) => sum),
  );
  return section("products", "products", products.length > 1 && sort, table, footer, tools);
}

const peopleUnit = (count) => amount(count, "person").replace(/^\S+/, "");

function spelledLink(product) {
  const others = (spellingsByProduct().get(product) ?? []).filter((text) => text !== product);
  const title = others.length ? words("spelled", { spellings: others.slice(0, 12).join(" · ") }) : "";
  return having(productLink(product), { title });
}

/** A share as a number, and as a dot within its interval. */
function shareMark(product, sum) {
  const range = el("span", "range");
  for (const name of ["low", "share", "high"]) range.style.setProperty(`--${name}`, sum[name]);
  const ends = el("span", "note", `${Math.round(100 * sum.low)}–${percent(sum.high)}`);
  const node = countLink(
    "",
    { product },
    el("b", "", percent(sum.share)),
    el("span", "unit", words("pos")),
    range,
    ends,
  );
  node.title += `: ${words("interval", { low: percent(sum.low), high: percent(sum.high) })}`;
  return node;
}

/** Themes down the side, and products side by side: all that were chosen, or else a page of them. */
function themesSection({ products }) {
  const columns = Math.max(PRODUCT_COLUMNS, view.getAll("product").length);
  const table = paged(sortedProducts(products), columns, themesTable);
  return section("themes", "themes", note(words("themesHelp")), table);
}

function themesTable(products) {
  const themes = largest(
    products.flatMap((product) => product.rows),
    "theme",
  );
  for (const theme of themes) {
    const own = groupBy(theme.rows, (row) => row.product);
    theme.sums = products.map((product) => sumOf(own.get(product.key) ?? []));
  }
  const scale = scaleOf(themes.flatMap((theme) => theme.sums));

  function cell(theme, product, sum) {
    if (!sum.opinions) return el("td", "empty");
    const selection = { product, theme: theme.key };
    const counts = el("div", "with-other", balance(selection, sum, scale), otherCount(selection, sum));
    const name = products.length > 1 && el("bdi", "cell-name", productName(product));
    return el("td", "", name, counts);
  }

  const alone = products.length === 1;
  const body = el("tbody");
  const footer = growing(body, themes, THEME_ROWS, (theme) =>
    el(
      "tr",
      "",
      heading("row", link("name", address({ theme: theme.key }), typed(themeName(theme.key)))),
      products.map((product, index) => cell(theme, product.key, theme.sums[index])),
      alone && el("td", "", aspectLinks({ product: products[0].key, theme: theme.key }, theme.rows)),
    ),
  );
  const labels = [words("theme"), ...products.map((product) => productLink(product.key))];
  if (alone) labels.push(words("aspect"));
  const layout = products.length > PRODUCT_COLUMNS + 1 ? "crowded" : "";
  return [
    countTable(
      layout,
      labels,
      body,
      themes.flatMap((theme) => theme.sums),
    ),
    footer,
  ];
}
