// The page's data, as summary/report_data.py writes it. Offsets count code points, as Python does.

const ROLES = ["target", "aspect", "opinion"];
const SIGNS = { pos: "+", neg: "−", other: "◇" };
const UNNAMED = ""; // the product of an opinion whose thread names none
const OVERALL = "overall";

const about = JSON.parse(byId("about").text);
const threads = Array.from(document.querySelectorAll("script.thread-data"), readThread);

function readThread(node, index) {
  const [{ id, turns, quads }, rows] = JSON.parse(node.text);
  const thread = { index, id, turns, quads: quads.map(readQuad) };
  thread.rows = rows.map((row) => readRow(thread, row));
  return thread;
}

function readQuad([target, aspect, opinion, sentiment, score, theme]) {
  const span = (found) => found && { turn: found[0], start: found[1], end: found[2] };
  return { target: span(target), aspect: span(aspect), opinion: span(opinion), sentiment, score, theme };
}

/** A row is a quad placed in the summary. Its fields are those of `Opinion` in summary/counting.py. */
function readRow(thread, [position, product, theme, aspect, kind, rivals, person, counted, beats]) {
  const quad = thread.quads[position];
  const turn = thread.turns[quad.opinion.turn];
  return { thread, quad, turn, product, theme, aspect, kind, rivals, person, counted, beats };
}

const characterCache = new WeakMap();

/** A turn's text as something to slice by code point: the string itself, unless it has emoji or the like. */
function charactersOf(turn) {
  if (!characterCache.has(turn)) {
    characterCache.set(turn, /[\ud800-\udfff]/.test(turn.text) ? Array.from(turn.text) : turn.text);
  }
  return characterCache.get(turn);
}

function textBetween(turn, start, end) {
  const piece = charactersOf(turn).slice(start, end);
  return typeof piece === "string" ? piece : piece.join("");
}

const textOf = (thread, span) => textBetween(thread.turns[span.turn], span.start, span.end);

/** The text on either side of a span, up to `reach` characters, with an ellipsis where it is cut. */
function surroundings(turn, { start, end }, reach) {
  const before = (start > reach ? "…" : "") + textBetween(turn, Math.max(0, start - reach), start);
  const after = textBetween(turn, end, end + reach) + (end + reach < charactersOf(turn).length ? "…" : "");
  return [before, after];
}

/** A score as it is shown. The filter uses this too, so that 0.7995, shown as 0.80, is at least 0.80. */
const shownScore = (quad) => Math.round(quad.score * 100) / 100;
