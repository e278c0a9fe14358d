// The view lives in the address, after the "#", so that reloading, sharing a link and Back all work.
//
// Filters: product (repeated), name, theme, aspect, sentiment, text, from, to, score, and column.NAME.
// Display: sort and lang. The open panel: panel, and the selection that it shows as of.product, of.kind and so on.

const COLUMN = "column.";
const SELECTED = "of.";

let view = new URLSearchParams(); // all but the panel
let panelView = new URLSearchParams();

function readAddress() {
  view = new URLSearchParams();
  panelView = new URLSearchParams();
  for (const [key, value] of new URLSearchParams(location.hash.slice(1))) {
    (key === "panel" || key.startsWith(SELECTED) ? panelView : view).append(key, value);
  }
  language = LANGUAGES.includes(view.get("lang")) ? view.get("lang") : about.language;
}

/** The present view without its panel, and with `changes`: a value, a list of values, or null to remove one. */
function address(changes = {}) {
  const next = new URLSearchParams(view);
  for (const [key, values] of Object.entries(changes)) {
    next.delete(key);
    for (const value of [values ?? []].flat()) next.append(key, value);
  }
  return `#${next}`;
}

/** The address of the conversations behind a `selection`, such as `{product: "Pixel 9", kind: "complaint"}`. */
function commentsAddress(selection) {
  const changes = { panel: "comments" };
  for (const [key, value] of Object.entries(selection)) changes[SELECTED + key] = value;
  return address(changes);
}

function currentSelection() {
  const selection = {};
  for (const [key, value] of panelView) {
    const name = key.slice(SELECTED.length);
    if (key.startsWith(SELECTED) && Object.hasOwn(SELECTORS, name)) selection[name] = value;
  }
  return selection;
}

/** The filters in force, as pairs of a key and a value. */
function currentFilters() {
  return [...view].filter(([key]) => key === "product" || testFor(key) !== null);
}

function go(hash) {
  if (hash !== (location.hash || "#")) history.pushState(null, "", location.href.split("#")[0] + hash);
  draw();
}

/** A link within the report. A plain click is handled here, so that it also works in a frame. */
function link(className, hash, ...children) {
  const node = having(el("a", className, ...children), { href: hash });
  node.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(hash);
  };
  return node;
}
