// The filter bar, and the line that says which filters are in force.

const SUGGESTIONS = 40;
const LONGEST_MENU = 300;

let moreFiltersOpen = false;

/** A text box that suggests what `find(typedText)` returns. */
function suggesting(id, find, properties) {
  const list = having(el("datalist"), { id: `${id}-suggestions` });
  const box = having(el("input"), { id, type: "search", autocomplete: "off" }, properties);
  box.setAttribute("list", list.id);
  // A browser shows an option whose label holds the typed text, so the label carries any other spelling that matched.
  const suggest = () =>
    fill(
      list,
      find(box.value)
        .slice(0, SUGGESTIONS)
        .map(([value, label]) => new Option(label, value)),
    );
  box.onfocus = box.oninput = suggest;
  return [box, list];
}

function productSuggestions(text) {
  const holds = containing(text);
  return productsContaining(text).map((product) => {
    const spelling = holds(product) ? "" : spellingsByProduct().get(product).find(holds);
    return [product, spelling];
  });
}

function suggestionsFrom(values) {
  return (text) =>
    values()
      .filter(containing(text))
      .map((value) => [value, ""]);
}

/** The values of a field over all rows, the commonest first. */
const valuesOf = (name) =>
  largest(allRows(), name)
    .map((group) => group.key)
    .filter((value) => value !== null);

/** Makes a control set one filter. An empty value removes it. */
function bound(key, control) {
  control.id ||= key;
  control.dataset.filter = key;
  control.onchange = () => {
    const isBlank = control.value.trim() === "" || (key === "score" && control.valueAsNumber === 0);
    go(address({ [key]: isBlank ? null : control.value }));
  };
  return control;
}

const choice = (key, options) => bound(key, menu([["", words("any")], ...options], ""));

/** A product's name or spelling adds that product to the chosen ones. Other text keeps the names that contain it. */
function productBox() {
  const [box, list] = suggesting("product", productSuggestions);
  box.onchange = () => {
    if (!box.value.trim()) return;
    const product = productCalled(box.value);
    if (product) go(address({ product: [...new Set([...view.getAll("product"), product])], name: null }));
    else go(address({ product: null, name: box.value.trim() }));
  };
  return field(words("product"), box, list);
}

/** A filter for each kept column: a menu, or a box that suggests its values where there are too many. */
function columnFields() {
  const columns = new Map();
  for (const { turn } of allRows()) {
    for (const [column, value] of Object.entries(turn.metadata ?? {})) {
      if (!columns.has(column)) columns.set(column, new Set());
      if (value) columns.get(column).add(value);
    }
  }
  const inOrder = new Intl.Collator(language, { numeric: true }).compare;
  return Array.from(columns, ([column, values]) => {
    const key = COLUMN + column;
    if (values.size <= LONGEST_MENU) {
      return field(
        typed(column),
        choice(
          key,
          [...values].sort(inOrder).map((value) => [value, value]),
        ),
      );
    }
    const [box, list] = suggesting(
      key,
      suggestionsFrom(() => [...values]),
    );
    return field(typed(column), bound(key, box), list);
  });
}

function scoreField() {
  const slider = bound("score", having(el("input"), { type: "range", min: 0, max: 1, step: 0.01, defaultValue: 0 }));
  const shown = el("b");
  slider.oninput = () => fill(shown, slider.valueAsNumber.toFixed(2));
  return el("div", "score-field", field([words("score"), " ", shown], slider), note(words("scoreHelp")));
}

function moreFilters() {
  const [aspect, aspects] = suggesting(
    "aspect",
    suggestionsFrom(() => valuesOf("aspect")),
  );
  const dated = allRows().some((row) => row.turn.day);
  const fields = el(
    "div",
    "fields",
    field(words("aspect"), bound("aspect", aspect), aspects),
    field(words("text"), bound("text", having(el("input"), { type: "search" }))),
    field(
      words("sentiment"),
      choice(
        "sentiment",
        Object.keys(SIGNS).map((key) => [key, sentimentName(key)]),
      ),
    ),
    dated && ["from", "to"].map((key) => field(words(key), dateBox(key))),
    columnFields(),
    allRows().some((row) => row.quad.score < 1) && scoreField(),
  );
  return having(fields, { id: "more-filters", hidden: !moreFiltersOpen });
}

/** A date box reports a change at each digit of the year, so it waits for a year of four digits. */
function dateBox(key) {
  const box = bound(key, having(el("input"), { type: "date", max: "9999-12-31" }));
  const apply = box.onchange;
  box.onchange = () => box.value.startsWith("0") || apply();
  return box;
}

function filterBar() {
  const themes = valuesOf("theme")
    .slice(0, LONGEST_MENU)
    .map((theme) => [theme, themeName(theme)]);
  const more = moreFilters();
  const toggle = having(button("plain", toggleMore, words("moreFilters")), { ariaExpanded: moreFiltersOpen });
  function toggleMore() {
    moreFiltersOpen = !moreFiltersOpen;
    more.hidden = !moreFiltersOpen;
    toggle.ariaExpanded = moreFiltersOpen;
  }
  const first = el("div", "fields first", productBox(), field(words("theme"), choice("theme", themes)), toggle);
  return having(el("search", "", first, more), { id: "filters", ariaLabel: words("filters") });
}

/** Sets each control to what the address says. */
function showFilterValues() {
  for (const control of document.querySelectorAll("[data-filter]")) {
    const value = view.get(control.dataset.filter) ?? control.defaultValue ?? "";
    if (control.value !== value) control.value = value;
  }
  byId("score")?.oninput();
  having(byId("product"), { value: "", placeholder: words(view.has("product") ? "addProduct" : "findProduct") });
}

function filterName(key, value) {
  if (key === "product") return productName(value);
  if (key.startsWith(COLUMN)) return `${key.slice(COLUMN.length)}: ${value || words("blank")}`;
  if (key === "theme") return `${words(key)}: ${themeName(value)}`;
  if (key === "sentiment" && Object.hasOwn(SIGNS, value)) return sentimentName(value);
  return `${words(key)}: ${key === "from" || key === "to" ? dateName(value) : value}`;
}

/** The filters in force, each with a way to remove it, and how many opinions they leave. */
function filterLine(matching, all) {
  const filters = currentFilters();
  if (!filters.length) return null;
  const pills = filters.map(([key, value]) => {
    const name = filterName(key, value);
    const without = address({ [key]: view.getAll(key).filter((other) => other !== value) });
    return having(link("pill", without, typed(name)), { ariaLabel: words("remove", { filter: name }) });
  });
  const clear = link("clear", address(Object.fromEntries(filters.map(([key]) => [key, null]))), words("clear"));
  const count = countLink("", {}, words("matching", { some: number(matching), opinions: amount(all, "opinion") }));
  return having(el("div", "", pills, count, clear), { id: "in-force" });
}
