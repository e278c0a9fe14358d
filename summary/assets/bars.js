// What the sections are made of: numbers that lead to their comments, bars and quotes.

const QUOTE_REACH = { en: 90, zh: 35 }; // characters on each side of an opinion

function section(id, title, ...children) {
  return having(el("section", "card", el("h2", "", words(title)), children), { id });
}

/** A selection in words, as the steps of a path. */
function selectionPath({ product, rival, theme, aspect, sentiment, kind, from, to, thread }) {
  const steps = [];
  if (product !== undefined) steps.push(productName(product));
  if (rival !== undefined) steps.push(words("beats", { rival: productName(rival) }));
  if (theme !== undefined) steps.push(themeName(theme));
  if (aspect !== undefined) steps.push(aspect);
  if (from || to) steps.push([...new Set([from, to])].map((day) => (day ? dateName(day) : "…")).join(" – "));
  if (Object.hasOwn(SIGNS, sentiment)) steps.push(words(sentiment));
  if (KINDS.includes(kind) && kind !== sentiment) steps.push(words(kind));
  if (threads[thread]?.turns) steps.push(threadName(threads[thread]));
  return steps.length ? steps : [words("allOpinions")];
}

/** A link to the conversations behind a selection. */
function countLink(className, selection, ...children) {
  const node = link(`count ${className}`, commentsAddress(selection), children);
  node.title = selectionPath(selection).join(" › ");
  return node;
}

/** A product's name, which leads to the report on that product alone. */
function productLink(product) {
  return link("name", address({ product, name: null }), typed(productName(product)));
}

function sized(node, size) {
  node.style.setProperty("--size", size);
  return node;
}

/** One sentiment's count with its bar, in which comparisons are paler. `scale` is the count that fills the room. */
function sentimentBar(selection, sum, sentiment, scale) {
  const count = sum[sentiment];
  if (!count) return el("span", `side ${sentiment}`);
  const compared = sentiment === "pos" ? sum.win : sum.loss;
  const bar = sized(el("span", "bar", sized(el("span", "compared"), compared / count)), count / scale);
  const node = countLink(`side ${sentiment}`, { ...selection, sentiment }, bar, el("b", "", number(count)));
  node.ariaLabel = `${node.title}: ${amount(count, "opinion")}`;
  return node;
}

/** Negative and positive bars on either side of a line. */
function balance(selection, sum, scale) {
  return el(
    "div",
    "balance",
    ["neg", "pos"].map((sentiment) => sentimentBar(selection, sum, sentiment, scale)),
  );
}

const scaleOf = (sums) => highest(sums.map((sum) => Math.max(sum.pos, sum.neg)));

function otherCount(selection, sum) {
  if (!sum.other) return el("span");
  return countLink("other", { ...selection, sentiment: "other" }, SIGNS.other + number(sum.other));
}

function barLegend() {
  const keys = ["neg", "pos"].map((sentiment) => el("span", `key ${sentiment}`, words(sentiment)));
  const other = el("span", "", sentimentName("other"));
  return el("p", "legend note", keys, el("span", "key compared", words("inComparison")), other);
}

/** The words around a row's opinion, which lead to its conversation. */
function quote(row) {
  const { thread, turn, quad } = row;
  const reach = QUOTE_REACH[about.language];
  let [before, after] = surroundings(turn, quad.opinion, reach);
  if (before.length > reach) before = before.replace(/^…[a-z']*\s*/i, "…"); // a cut leaves no half of a word
  if (after.length > reach) after = after.replace(/\s*[a-z']*…$/i, "…");
  const opinion = el("mark", `opinion ${quad.sentiment}`, textOf(thread, quad.opinion));
  const hash = commentsAddress({ thread: thread.index, turn: quad.opinion.turn });
  const source = [turn.likes && amount(turn.likes, "like"), turn.day && dateName(turn.day)].filter(Boolean);
  const text = el("bdi", "", before, opinion, after);
  return link("quote", hash, text, source.length > 0 && el("span", "note", source.join(" · ")));
}

/** Up to `count` rows worth quoting, from different comments: sure readings first, and liked ones among those. */
function quotable(rows, count) {
  const weight = (row) => row.quad.score ** 2 * Math.log(8 + Math.max(0, row.turn.likes ?? 0));
  return firstOfEachText(rows.toSorted((a, b) => weight(b) - weight(a))).slice(0, count);
}

function firstOfEachText(rows) {
  return Array.from(groupBy(rows, (row) => row.turn.text).values(), (own) => own[0]);
}
