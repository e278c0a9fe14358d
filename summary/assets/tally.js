// Quads grouped by product and by aspect, whatever the spelling.

/** What spellings of one name share: all but case, width, spacing, hyphens, invisible marks and apostrophe style. */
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

/** A Map from each spelling among `texts` to its name, `{key, label, spellings}`. The label is the commonest. */
function namesOf(texts) {
  const uses = groupBy(texts, (text) => text);
  const names = new Map();
  for (const [key, spellings] of groupBy(uses.keys(), spellingKey)) {
    spellings.sort((a, b) => uses.get(b).length - uses.get(a).length);
    const name = { key, label: spellings[0], spellings };
    for (const spelling of spellings) names.set(spelling, name);
  }
  return names;
}

/** Every quad of `threads`, as `{thread, quad, product, aspect}` with the last two as names. */
function opinionsOf(threads) {
  const found = threads.flatMap((thread) => thread?.quads.map((quad) => ({ thread, quad })) ?? []);
  const productText = ({ quad }) => quad.target.text;
  const aspectText = ({ quad }) => quad.aspect?.text ?? OVERALL;
  const [products, aspects] = [namesOf(found.map(productText)), namesOf(found.map(aspectText))];
  return found.map((one) => ({
    ...one,
    product: products.get(productText(one)),
    aspect: aspects.get(aspectText(one)),
  }));
}

/** `opinions` grouped by `field`, as `{name, opinions}`: first those with most of sentiment `order`, or most in all. */
function ranked(opinions, field, order = "all") {
  return Array.from(groupBy(opinions, (opinion) => opinion[field]), ([name, own]) => ({
    name,
    opinions: own,
    weight: own.filter(({ quad }) => quad.sentiment === order).length,
  })).sort((a, b) => b.weight - a.weight || b.opinions.length - a.opinions.length);
}
