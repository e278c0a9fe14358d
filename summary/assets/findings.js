// The findings in words. A favourite or a change is claimed only where the 95% intervals do not overlap.

const FEWEST_JUDGES = 10; // people with a positive or negative opinion, below which a share is not ranked
const PRODUCTS_WATCHED = 8; // the most discussed: among hundreds, chance alone would single one out

/** `shown` is what `summarize` in report.js returns. */
function findingsSection(shown) {
  const finders = [mostDiscussed, bestLiked, biggestChange, topComplaint, topPraise, mainDuel];
  const cards = finders.map((find) => find(shown)).filter(Boolean);
  return having(el("section", "", cards), { id: "findings", ariaLabel: words("findings") });
}

function finding(className, label, headline, detail) {
  return el(
    "article",
    `finding ${className}`,
    el("h3", "", words(label)),
    el("strong", "", headline),
    el("p", "", detail),
  );
}

const isNamed = (product) => product.key !== UNNAMED;
const shareLink = (selection, sum) => countLink("", selection, percent(sum.share));

function mostDiscussed({ products, hasShares }) {
  const { key: product, sum } = products.find(isNamed) ?? products[0];
  const counts = {
    people: countLink("", { product }, amount(sum.people, "person")),
    opinions: countLink("", { product }, amount(sum.opinions, "opinion")),
  };
  if (products.length > 1 || !hasShares || sum.share === null) {
    return finding("", "mostDiscussed", productLink(product), say("discussedBy", counts));
  }
  const detail = say("verdictDetail", { ...counts, low: percent(sum.low), high: percent(sum.high) });
  return finding("", "verdict", words("positiveShare", { share: percent(sum.share) }), detail);
}

function bestLiked({ products, hasShares }) {
  const watched = products.filter(isNamed).slice(0, PRODUCTS_WATCHED);
  const ranked = watched.filter((product) => product.sum.judges >= FEWEST_JUDGES);
  if (!hasShares || ranked.length < 2) return null;
  ranked.sort((a, b) => b.sum.share - a.sum.share);
  const best = ranked[0];
  const clearlyBelow = ranked.findLast((product) => product.sum.high < best.sum.low);
  const worst = clearlyBelow ?? ranked.at(-1);
  const values = {
    best: typed(best.key),
    worst: typed(worst.key),
    share: shareLink({ product: best.key }, best.sum),
    lowest: shareLink({ product: worst.key }, worst.sum),
  };
  if (!clearlyBelow) return finding("", "bestLiked", words("tooClose"), say("tooCloseDetail", values));
  return finding("pos", "bestLiked", productLink(best.key), say("bestDetail", values));
}

const topComplaint = (shown) => topTopic(shown, "complaint", "praise", "topComplaint");
const topPraise = (shown) => topTopic(shown, "praise", "complaint", "topPraise");

/** The commonest reason given for one kind of opinion. A verdict without a reason stands only if there is no other. */
function topTopic(shown, kind, opposite, label) {
  const top = shown[kind].find((topic) => topic.theme !== OVERALL) ?? shown[kind][0];
  if (!top) return null;
  const { product, theme } = top;
  const others = shown[opposite].find((topic) => topic.product === product && topic.theme === theme)?.rows ?? [];
  const counts = {
    people: countLink("", { product, theme, kind }, amount(top.rows.length, "person")),
    others: countLink("", { product, theme, kind: opposite }, amount(others.length, "person")),
  };
  const names = { product: typed(productName(product)), theme: typed(themeName(theme)) };
  const headline = shown.products.length > 1 ? say("productTheme", names) : names.theme;
  const detail = say(others.length ? `${label}Detail` : `${label}Alone`, counts);
  return finding(kind === "praise" ? "pos" : "neg", label, headline, detail);
}

function mainDuel({ duels }) {
  const duel = duels.find((sides) => sides.every((side) => side.product !== UNNAMED));
  if (!duel) return null;
  const [wins, losses] = duel.map(({ product, rival, rows }) =>
    countLink("", { product, rival }, amount(rows.length, "time")),
  );
  const [leader, other] = duel;
  const judges = new Set([...leader.rows, ...other.rows].map((row) => row.person)).size;
  const [low] = wilsonInterval(leader.rows.length / (leader.rows.length + other.rows.length), judges);
  const phrase = low > 0.5 ? "leads" : "noClearLead";
  const headline = say(phrase, { winner: typed(leader.product), loser: typed(other.product) });
  const theme = largest(leader.rows, "theme")[0].key;
  const detail = say(theme === OVERALL ? "leadsOverall" : "leadsDetail", {
    wins,
    losses,
    theme: typed(themeName(theme)),
  });
  return finding("", "headToHead", headline, detail);
}

function biggestChange({ products, hasShares, unit }) {
  if (!hasShares || !unit) return null;
  const changes = products.slice(0, PRODUCTS_WATCHED).map((product) => changeOf(product, unit));
  const [change] = changes.filter(Boolean).sort((a, b) => b.gap - a.gap);
  if (!change) return null;
  const { product, from, before, after } = change;
  const detail = say("changeDetail", {
    before: shareLink({ product, to: dayOf(new Date(new Date(from) - DAY)) }, before),
    after: shareLink({ product, from }, after),
    date: periodName(from, unit),
  });
  const rose = after.share > before.share;
  const headline = say(rose ? "rose" : "fell", { product: typed(productName(product)) });
  return finding(rose ? "pos" : "neg", "change", headline, detail);
}

/** How a product's later half of opinions differs from its earlier half. Trying other cuts would find chance ones. */
function changeOf({ key: product, rows }, unit) {
  const dated = rows.filter((row) => row.turn.day);
  if (!dated.length) return null;
  const days = dated.map((row) => row.turn.day).sort();
  const from = periodStart(days[days.length >> 1], unit);
  const before = sumOf(dated.filter((row) => row.turn.day < from));
  const after = sumOf(dated.filter((row) => row.turn.day >= from));
  if (Math.min(before.judges, after.judges) < FEWEST_JUDGES) return null;
  const gap = Math.max(after.low - before.high, before.low - after.high);
  return gap > 0 ? { product, from, before, after, gap } : null;
}
