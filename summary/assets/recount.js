// The rows of a corrected conversation, so that a correction shows at once. These are the rules of
// summary/counting.py, and a test holds the two together.

const PLAIN = { pos: "praise", neg: "complaint", other: "other" };
const COMPARED = { pos: "win", neg: "loss" };
const OPPOSITE = { pos: "neg", neg: "pos" };

let usualAspects = null;
const sidesCache = new WeakMap();

/** The quads that share the words of a quad's opinion, and have the opposite sentiment. */
function otherSide({ quads }, quad) {
  const key = ({ opinion }, sentiment) => [opinion.turn, opinion.start, opinion.end, sentiment].join();
  if (!sidesCache.has(quads))
    sidesCache.set(
      quads,
      groupBy(quads, (each) => key(each, each.sentiment)),
    );
  return sidesCache.get(quads).get(key(quad, OPPOSITE[quad.sentiment])) ?? [];
}

function recount(thread) {
  const productOf = ({ target }) => (target ? currentNames().get(textOf(thread, target)) : UNNAMED);
  const rows = [];
  for (const quad of thread.quads) {
    const product = productOf(quad);
    if (product === DROPPED) continue;
    const others = [...new Set(otherSide(thread, quad).map(productOf))].filter((other) => other !== product);
    const turn = thread.turns[quad.opinion.turn];
    const aspect = quad.aspect && usualAspect(textOf(thread, quad.aspect));
    rows.push({
      thread,
      quad,
      turn,
      product,
      theme: quad.theme ?? aspect ?? OVERALL,
      aspect,
      kind: (others.length ? COMPARED : PLAIN)[quad.sentiment],
      rivals: others.filter((other) => other !== DROPPED),
      person: JSON.stringify([thread.index, turn.speaker?.trim() || quad.opinion.turn]),
      counted: false,
      beats: [],
    });
  }
  markCounted(rows);
  return rows;
}

/** Of each person's repeats, count one: a plain verdict before a comparison, then the most liked, then the surest. */
function markCounted(rows) {
  const isCompared = (row) => row.kind === "win" || row.kind === "loss";
  const likes = (row) => row.turn.likes ?? 0;
  const precedence = (a, b) => isCompared(a) - isCompared(b) || likes(b) - likes(a) || b.quad.score - a.quad.score;
  const verdict = (row) => JSON.stringify([row.person, row.product, row.theme, row.quad.sentiment]);
  for (const repeats of groupBy(rows.toSorted(precedence), verdict).values()) {
    repeats[0].counted = true;
    const beaten = new Set();
    for (const row of repeats.filter(({ kind }) => kind === "win")) {
      row.beats = row.rivals.filter((rival) => !beaten.has(rival));
      for (const rival of row.beats) beaten.add(rival);
    }
  }
}

/** The spelling under which the report already shows an aspect. */
function usualAspect(text) {
  if (!usualAspects) {
    const aspects = new Set(threads.flatMap((thread) => thread.given.rows.map((row) => row.aspect)));
    aspects.delete(null);
    usualAspects = new Map(Array.from(aspects, (aspect) => [spellingKey(aspect), aspect]));
  }
  const key = spellingKey(text);
  if (!usualAspects.has(key)) usualAspects.set(key, oneLine(text));
  return usualAspects.get(key);
}
