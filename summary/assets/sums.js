// Filtering and summing the rows that Python has grouped and counted.

const KINDS = ["praise", "win", "complaint", "loss", "other"];
const Z = 1.96; // for a 95% interval

/** What the spellings of one name share, as `spelling_key` in summary/spelling.py. */
function spellingKey(text) {
  return text
    .replace(/[™®]/gu, "")
    .normalize("NFKC")
    .toUpperCase()
    .toLowerCase()
    .replaceAll("ς", "σ")
    .replace(/[‘’]/gu, "'")
    .replace(/[\s\p{Dash}\p{Default_Ignorable_Code_Point}]/gu, "");
}

/** A test of whether a text holds `part` in any spelling. It remembers its answers, since texts repeat. */
function containing(part) {
  const key = spellingKey(part);
  const answers = new Map();
  return (text) => {
    if (!answers.has(text)) answers.set(text, spellingKey(text).includes(key));
    return answers.get(text);
  };
}

function columnValue(turn, column) {
  return turn.metadata && Object.hasOwn(turn.metadata, column) ? turn.metadata[column] : "";
}

// Each makes a test of a row from a value in the address. Selectors are exact, and filters are what a reader types.
const SELECTORS = {
  product: (product) => (row) => row.product === product,
  rival: (rival) => (row) => row.beats.includes(rival),
  theme: (theme) => (row) => row.theme === theme,
  aspect: (aspect) => (row) => row.aspect === aspect,
  sentiment: (sentiment) => (row) => row.quad.sentiment === sentiment,
  kind: (kind) => (row) => row.kind === kind,
  from: (day) => (row) => row.turn.day >= day,
  to: (day) => (row) => row.turn.day <= day,
  thread: (index) => (row) => row.thread.index === Number(index),
  turn: (index) => (row) => row.quad.opinion.turn === Number(index),
};
const FILTERS = {
  theme: SELECTORS.theme,
  sentiment: SELECTORS.sentiment,
  from: SELECTORS.from,
  to: SELECTORS.to,
  score: (lowest) => (row) => shownScore(row.quad) >= Number(lowest),
  text: (part) => (row) => row.turn.text.toLowerCase().includes(part.toLowerCase()),
  aspect(part) {
    const holds = containing(part);
    return (row) => holds(row.aspect ?? OVERALL);
  },
  name(part) {
    const products = new Set(productsContaining(part));
    return (row) => products.has(row.product);
  },
};

/** What makes the test for a filter's key, or null if the key is no filter. */
function testFor(key) {
  if (key.startsWith(COLUMN)) return (value) => (row) => columnValue(row.turn, key.slice(COLUMN.length)) === value;
  return Object.hasOwn(FILTERS, key) ? FILTERS[key] : null;
}

const passingAll = (rows, tests) => rows.filter((row) => tests.every((test) => test(row)));

/** The rows, repeats too, that pass the filters. With `anyProduct`, those on products are left aside. */
function filteredRows(anyProduct = false) {
  const tests = [];
  for (const [key, value] of currentFilters()) {
    if (key !== "product" && !(key === "name" && anyProduct)) tests.push(testFor(key)(value));
  }
  const chosen = new Set(view.getAll("product"));
  if (chosen.size && !anyProduct) tests.push((row) => chosen.has(row.product));
  return passingAll(allRows(), tests);
}

const countedOf = (rows) => rows.filter((row) => row.counted);

/** The rows behind a number. A win over a rival counts even in a repeat, or for a product that is filtered out. */
function selectedRows(selection) {
  const tests = Object.entries(selection).map(([key, value]) => SELECTORS[key](value));
  return passingAll("rival" in selection ? filteredRows(true) : countedOf(filteredRows()), tests);
}

/** The counts of some rows. `share` is the positive part of the positive and negative ones, or null without any. */
function sumOf(rows) {
  const sum = { opinions: rows.length, praise: 0, win: 0, complaint: 0, loss: 0, other: 0, share: null };
  const [people, judges] = [new Set(), new Set()];
  for (const row of rows) {
    sum[row.kind]++;
    people.add(row.person);
    if (row.kind !== "other") judges.add(row.person);
  }
  having(sum, { people: people.size, judges: judges.size, pos: sum.praise + sum.win, neg: sum.complaint + sum.loss });
  if (sum.judges) {
    sum.share = sum.pos / (sum.pos + sum.neg);
    [sum.low, sum.high] = wilsonInterval(sum.share, sum.judges);
  }
  return sum;
}

/** As `wilson_interval` in summary/shares.py. */
function wilsonInterval(share, people) {
  const pull = Z ** 2 / people;
  const centre = (share + pull / 2) / (1 + pull);
  const reach = Math.sqrt(pull * share * (1 - share) + pull ** 2 / 4) / (1 + pull);
  return [Math.max(0, centre - reach), Math.min(1, centre + reach)];
}

/** `rows` by the value of a field, as `{key, rows}`, the largest group first. */
function largest(rows, name) {
  const groups = Array.from(
    groupBy(rows, (row) => row[name]),
    ([key, own]) => ({ key, rows: own }),
  );
  return groups.sort((a, b) => b.rows.length - a.rows.length);
}

/** The products of `rows` as `{key, rows, sum}`, those with most people first. */
function productsOf(rows) {
  const products = largest(rows, "product").map((group) => having(group, { sum: sumOf(group.rows) }));
  return products.sort((a, b) => b.sum.people - a.sum.people);
}

/** The rows of one kind as `{product, theme, rows}`, the largest first. */
function topics(rows, kind) {
  const found = [];
  for (const product of largest(
    rows.filter((row) => row.kind === kind),
    "product",
  )) {
    for (const theme of largest(product.rows, "theme")) {
      found.push({ product: product.key, theme: theme.key, rows: theme.rows });
    }
  }
  return found.sort((a, b) => b.rows.length - a.rows.length);
}

/** The pairs that were compared, the commonest first. Each is two `{product, rival, rows}`, leader first. */
function duelsOf(rows) {
  const duels = new Map();
  const side = (product, rival) => ({ product, rival, rows: [] });
  for (const row of rows) {
    for (const rival of row.beats) {
      const key = JSON.stringify([row.product, rival].sort());
      if (!duels.has(key)) duels.set(key, [side(row.product, rival), side(rival, row.product)]);
      duels
        .get(key)
        .find((each) => each.product === row.product)
        .rows.push(row);
    }
  }
  const size = ([a, b]) => a.rows.length + b.rows.length;
  const pairs = Array.from(duels.values(), (sides) => sides.sort((a, b) => b.rows.length - a.rows.length));
  return pairs.sort((a, b) => size(b) - size(a));
}

const highest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
