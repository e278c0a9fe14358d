// The chart: products by aspects or, for one product, all of its aspects. Every count is a button.

const ROWS_PER_PAGE = 10;
const ASPECT_COLUMNS = 6;

/** `actions.select(path, opinions, button)` is called for a count, and `actions.pick(product)` for a product's name. */
function drawChart(opinions, order, actions) {
  const products = ranked(opinions, "product", order);
  if (products.length === 1) {
    const { name } = products[0];
    const aspects = ranked(opinions, "aspect", order);
    return [
      el("h2", "", el("bdi", "", name.label), " by aspect"),
      el("p", "note", "Click a count to read the comments behind it. ", spelledAs(name)),
      paged(aspects, ROWS_PER_PAGE, "Aspects", (page) => [aspectTable(products[0], page, actions)]),
    ];
  }
  const help = "Click a count to read the comments behind it, or a product for all its aspects.";
  return [
    el("h2", "", "Products by aspect"),
    el("p", "note", `${help} Longer and thicker bars hold more opinions.`),
    paged(products, ROWS_PER_PAGE, "Products", (page) => [productTable(opinions, page, actions)]),
  ];
}

/** The columns are the aspects most discussed for the products on this page. */
function productTable(everything, products, { select, pick }) {
  const aspects = ranked(products.flatMap((product) => product.opinions), "aspect");
  const columns = aspects.slice(0, ASPECT_COLUMNS).map(({ name }) => name);
  const named = new Set(columns);
  const rest = { key: null, label: "all other aspects", spellings: [] };
  const split = (opinions) => groupBy(opinions, ({ aspect }) => (named.has(aspect) ? aspect : rest));
  if (split(everything).has(rest)) columns.push(rest);

  const longest = Math.max(...products.map(({ opinions }) => opinions.length));
  const thickest = Math.max(...products.flatMap(({ opinions }) => [...split(opinions).values()].map((c) => c.length)));
  const cells = (label, opinions) => {
    const parts = split(opinions);
    return [
      countCell([label], opinions, select, { length: opinions.length / longest }),
      ...columns.map((column) => {
        const own = parts.get(column) ?? [];
        return countCell([label, column.label], own, select, { thickness: Math.sqrt(own.length / thickest) });
      }),
    ];
  };
  return table(
    ["Product", "All opinions", ...columns.map(nameNode)],
    [["All products", ...cells("All products", everything)]].concat(
      products.map(({ name, opinions }) => [
        button("name", () => pick(name), nameNode(name)),
        ...cells(name.label, opinions),
      ]),
    ),
  );
}

function aspectTable(product, aspects, { select }) {
  const longest = Math.max(...aspects.map(({ opinions }) => opinions.length));
  const cell = (opinions, ...path) =>
    countCell([product.name.label, ...path], opinions, select, { length: opinions.length / longest });
  return table(
    ["Aspect", "Opinions"],
    [
      ["All aspects", cell(product.opinions)],
      ...aspects.map(({ name, opinions }) => [nameNode(name), cell(opinions, name.label)]),
    ],
  );
}

/** Each of `rows` is a heading and its cells; the first holds the totals. */
function table(headings, rows) {
  const th = (scope, content) => Object.assign(el("th", "", content), { scope });
  const head = el("thead", "", el("tr", "", ...headings.map((heading) => th("col", heading))));
  const body = rows.map(([heading, ...cells], i) => el("tr", i ? "" : "totals", th("row", heading), ...cells));
  return el("div", "scroll", el("table", "", head, el("tbody", "", ...body)));
}

const spelledAs = ({ spellings }) => (spellings.length > 1 ? `Spellings: ${spellings.slice(0, 12).join(" · ")}` : "");
const nameNode = (name) => Object.assign(el("bdi", "", name.label), { title: spelledAs(name) || name.label });

/** A bar split by sentiment, over its counts. `length` and `thickness` are shares of the room there is. */
function countCell(path, opinions, select, { length, thickness }) {
  if (!opinions.length) return el("td", "empty");
  const count = (className, steps, own, ...content) => {
    const node = button(className, () => select(steps, own, node), ...content);
    node.title = node.ariaLabel = `${steps.join(" › ")}: ${plural(own.length, "opinion")}`;
    return node;
  };
  const bySentiment = groupBy(opinions, ({ quad }) => quad.sentiment);
  const bar = el("span", "bar");
  bar.style.setProperty("--length", Math.min(length ?? 1, 1));
  bar.style.setProperty("--thickness", Math.min(thickness ?? 0.8, 1));
  const counts = el("div", "counts");
  for (const [key, { sign, name }] of Object.entries(SENTIMENTS)) {
    const own = bySentiment.get(key);
    if (!own) continue;
    bar.appendChild(el("span", key)).style.flexGrow = own.length;
    counts.append(count(`count ${key}`, [...path, name], own, sign + number(own.length)));
  }
  const total = length === undefined ? null : el("b", "", number(opinions.length));
  return el("td", "", count("whole", path, opinions, total, el("span", "track", bar)), counts);
}
