// Small pieces of DOM that every view uses.

/** An element. Strings among `children` become text nodes, so nothing is ever parsed as markup. */
function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  return fill(node, children);
}

/** Replaces a node's children. Nested arrays are flattened, and null and false are left out. */
function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child !== null && child !== false));
  return node;
}

const having = Object.assign;
const byId = (id) => document.getElementById(id);
const note = (...children) => el("p", "note", ...children);
const field = (label, ...controls) => el("label", "field", el("span", "", label), ...controls);

/** Users' text, kept from changing the direction of the words around it. */
const typed = (text) => el("bdi", "", text);

function button(className, onclick, ...children) {
  return having(el("button", className, ...children), { type: "button", onclick });
}

/** A select. `options` are pairs of a value and its label. */
function menu(options, value) {
  const node = el("select");
  for (const [key, label] of options) node.append(new Option(label, key));
  return having(node, { value });
}

/** A Map from each `key(item)` to its items, in order of first appearance. */
function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    const group = groups.get(name);
    if (group) group.push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

/** Shows `items`, `size` at a time, as the nodes that `draw(itemsOfPage)` returns. */
function paged(items, size, draw) {
  const content = el("div");
  const range = el("span");
  let start = 0;
  const previous = button("plain", () => turn(start - size), words("previous"));
  const next = button("plain", () => turn(start + size), words("next"));
  const pager = el("div", "pager", range, previous, next);
  const node = el("div", "paged", items.length > size && pager, content);

  function turn(from) {
    if (from >= 0 && from < items.length) show(from);
  }

  function show(from) {
    start = from;
    const end = Math.min(start + size, items.length);
    range.textContent = words("range", { from: number(start + 1), to: number(end), all: number(items.length) });
    previous.ariaDisabled = start === 0; // a disabled button would drop the keyboard focus
    next.ariaDisabled = end === items.length;
    fill(content, draw(items.slice(start, end)));
  }

  show(0);
  return node;
}

/** Fills `list` with the first `size` of `items`. Returns a footer whose button adds more. */
function growing(list, items, size, draw) {
  const shown = el("span");
  const footer = el("div", "pager", shown, button("plain", showMore, words("more")));
  let end = 0;

  function add(count) {
    const nodes = items.slice(end, end + count).map(draw);
    list.append(...nodes);
    end += nodes.length;
    shown.textContent = words("range", { from: 1, to: number(end), all: number(items.length) });
    footer.hidden = end === items.length;
    return nodes;
  }

  function showMore() {
    add(2 * size)[0]
      .querySelector("a, button, summary")
      ?.focus({ preventScroll: true });
  }

  add(size);
  return footer;
}
