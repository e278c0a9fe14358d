// A reader's corrections: kept in the browser, and applied to the rows that Python wrote.

const savedCopy = JSON.parse(byId("saved")?.text ?? "null"); // in a report that was downloaded with its corrections
const STORAGE_KEY = `dmca-report:${about.digest}:${savedCopy?.time ?? ""}`;
const DROPPED = null; // the product of a name that is not counted

const givenNames = new Map(about.names); // each target as typed, and its product; the commonest first
for (const thread of threads) thread.given = { quads: thread.quads, rows: thread.rows };

const corrections = {
  names: new Map(), // a target as typed -> its product
  quads: new Map(), // a thread's index -> all of its quads
  checked: new Set(), // threads' indices
  version: 0, // goes up at each change
  kept: true, // whether the browser could store them
};
let derived = {}; // what follows from the corrections, worked out when first needed

const correctionsJson = () => ({
  names: [...corrections.names],
  quads: [...corrections.quads],
  checked: [...corrections.checked],
});

function loadCorrections() {
  let stored = null;
  try {
    stored = JSON.parse(localStorage.getItem(STORAGE_KEY));
  } catch {
    corrections.kept = false; // as in a sandboxed frame
  }
  const { names, quads, checked } = stored ?? savedCopy ?? {};
  having(corrections, { names: new Map(names), quads: new Map(quads), checked: new Set(checked) });
  applyCorrections();
}

/** Runs `change`, which alters `corrections`, and then stores and applies them. */
function correct(change) {
  change();
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(correctionsJson()));
    corrections.kept = true;
  } catch {
    corrections.kept = false; // refused, or full
  }
  applyCorrections();
}

/** Only the conversations that a correction touches are counted again. */
function applyCorrections() {
  corrections.version++;
  derived = {};
  for (const thread of threads) {
    having(thread, thread.given);
    const isRenamed = (quad) => quad.target && corrections.names.has(textOf(thread, quad.target));
    if (corrections.quads.has(thread.index) || (corrections.names.size && thread.quads.some(isRenamed))) {
      thread.quads = corrections.quads.get(thread.index) ?? thread.quads;
      thread.rows = recount(thread);
    }
  }
}

const allRows = () => (derived.rows ??= threads.flatMap((thread) => thread.rows));

/** Each target as typed, with its product. One that a correction brought in goes with any of the same spelling. */
function currentNames() {
  if (derived.names) return derived.names;
  const names = new Map(givenNames);
  const added = [];
  for (const [index, quads] of corrections.quads) {
    for (const { target } of quads) if (target) added.push(textOf(threads[index], target));
  }
  for (const [text, product] of corrections.names) names.set(text, product);
  for (const text of added) {
    if (names.has(text)) continue;
    const key = spellingKey(text);
    const twin = [...names.keys()].find((other) => spellingKey(other) === key);
    names.set(text, twin === undefined ? oneLine(text) : names.get(twin));
  }
  return (derived.names = names);
}

const oneLine = (text) => text.trim().replace(/\s+/g, " ");

/** A Map from each product, and from `DROPPED`, to the texts that name it. */
function spellingsByProduct() {
  const names = currentNames();
  return (derived.spellings ??= groupBy(names.keys(), (text) => names.get(text)));
}

/** The products with `part` in their name or in one of their spellings. */
function productsContaining(part) {
  const holds = containing(part);
  const found = [];
  for (const [product, spellings] of spellingsByProduct()) {
    if (product !== DROPPED && (holds(product) || spellings.some(holds))) found.push(product);
  }
  return found;
}

/** The product that has this name or, failing that, this spelling. */
function productCalled(text) {
  if (spellingsByProduct().has(text)) return text;
  const isSame = (other) => spellingKey(other) === spellingKey(text);
  const products = productsContaining(text);
  return products.find(isSame) ?? products.find((product) => spellingsByProduct().get(product).some(isSame));
}
