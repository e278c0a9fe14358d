// Which turns of a reply tree are shown, and where. Every walk is a loop: trees may be thousands of turns deep.

const NEAR_ANCESTORS = 3; // shown above each turn that holds a span
const CHAIN_INDENT = 4; // from this level on, an only reply stays under its parent
const MAX_INDENT = 9;

/** Turn indices depth first, each turn before its replies. */
function readingOrder(turns) {
  const replies = groupBy(turns.keys(), (index) => turns[index].reply_to);
  const order = [];
  const stack = (replies.get(null) ?? []).reverse();
  while (stack.length) {
    order.push(stack.pop());
    for (const reply of (replies.get(order.at(-1)) ?? []).reverse()) stack.push(reply);
  }
  return order;
}

/** The turns that hold a span of `quads`, and their nearest ancestors. */
function relevantTurns(turns, quads) {
  const relevant = new Set();
  for (const span of quads.flatMap((quad) => ROLES.map((role) => quad[role]))) {
    let index = span?.turn ?? null;
    for (let up = 0; index !== null && up <= NEAR_ANCESTORS; up++) {
      relevant.add(index);
      index = turns[index].reply_to;
    }
  }
  return relevant;
}

/**
 * The rows that show the `wanted` turns, with their roots and the forks between them, so that the shape is true.
 * A row is `{index, above, level}`, where `above` is the nearest ancestor shown, or `{folded}`, a run of other turns.
 */
function treeRows(turns, order, wanted) {
  const branches = new Uint32Array(turns.length); // replies that lead to a wanted turn
  for (const index of order.toReversed()) {
    const parent = turns[index].reply_to;
    if (parent !== null && (wanted.has(index) || branches[index])) branches[parent]++;
  }
  const rows = [];
  const nearest = new Map([[null, null]]); // turn -> its row, or that of its nearest ancestor shown
  for (const index of order) {
    const parent = turns[index].reply_to;
    const above = nearest.get(parent);
    if (wanted.has(index) || branches[index] > (parent === null ? 0 : 1)) {
      const inChain = above && above.level >= CHAIN_INDENT && branches[above.index] === 1;
      const level = above ? Math.min(above.level + (inChain ? 0 : 1), MAX_INDENT) : 0;
      rows.push({ index, above, level });
      nearest.set(index, rows.at(-1));
    } else {
      if (!rows.at(-1)?.folded) rows.push({ folded: [], level: above ? above.level + 1 : 0 });
      rows.at(-1).folded.push(index);
      nearest.set(index, above);
    }
  }
  return rows;
}
