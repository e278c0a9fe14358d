// What every view shares: the page's data, and small pieces of DOM.

const ROLES = ["target", "aspect", "opinion"];
const SENTIMENTS = {
  pos: { sign: "+", name: "positive" },
  neg: { sign: "−", name: "negative" },
  other: { sign: "◇", name: "other" },
};
const OVERALL = "overall"; // stands for a null aspect

/** The conversations in the page, in input order; null for one without quads. */
function readThreads() {
  return Array.from(document.querySelectorAll('script[type="application/json"]'), (node) => JSON.parse(node.text));
}

/** An element. Strings among `children` become text nodes, so nothing is ever parsed as markup. */
function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child !== null));
  return node;
}

function button(className, onclick, ...children) {
  return Object.assign(el("button", className, ...children), { type: "button", onclick });
}

const numberFormat = new Intl.NumberFormat("en");
const number = (count) => numberFormat.format(count);
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A Map from each `key(item)` to its items, in order of first appearance. */
function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (groups.has(name)) groups.get(name).push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

/** Shows `items`, `size` at a time, as the nodes that `draw(itemsOfPage)` returns. */
function paged(items, size, noun, draw) {
  const content = el("div");
  const range = el("span");
  let start = 0;
  const previous = button("plain", () => turn(start - size), "Previous");
  const next = button("plain", () => turn(start + size), "Next");
  const pager = el("div", "pager", range, previous, next);
  const node = el("div", "paged", items.length > size ? pager : null, content);

  function turn(from) {
    if (from < 0 || from >= items.length) return;
    show(from);
    if (content.getBoundingClientRect().top < pager.getBoundingClientRect().top) node.scrollIntoView();
  }

  function show(from) {
    start = from;
    const end = Math.min(start + size, items.length);
    range.textContent = `${noun} ${number(start + 1)}–${number(end)} of ${number(items.length)}`;
    previous.ariaDisabled = start === 0; // a disabled button would drop the keyboard focus
    next.ariaDisabled = end === items.length;
    content.replaceChildren(...draw(items.slice(start, end)));
  }

  show(0);
  return node;
}
