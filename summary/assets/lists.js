// The ranked lists: complaints, praise, comparisons, and the most liked complaints.

const TOPIC_ROWS = 4;
const LIKED_ROWS = 6;
const QUOTES = 2;
const DETAILS = 5; // aspects under a theme, or themes under a comparison

/** The commonest values of a field among `rows`, each with its count. */
function detailLinks(selection, rows, name, label) {
  const groups = largest(rows, name).filter((group) => group.key !== null);
  const links = groups
    .slice(0, DETAILS)
    .map(({ key, rows: own }) =>
      countLink("tag", { ...selection, [name]: key }, typed(label(key)), el("b", "", number(own.length))),
    );
  return el("p", "tags", links);
}

const aspectLinks = (selection, rows) => detailLinks(selection, rows, "aspect", String);
const topicName = (product, theme) => [productLink(product), el("b", "", typed(themeName(theme)))];

function listSection(id, title, help, items, size, draw) {
  const list = el("ol", "ranking");
  const footer = growing(list, items, size, draw);
  return section(id, title, help && note(words(help)), items.length ? [list, footer] : note(words("none")));
}

/** The top complaints or the top praise, each with its aspects and quotes. */
function topicsSection(shown, kind) {
  const [title, sentiment] = kind === "praise" ? ["topPraises", "pos"] : ["topComplaints", "neg"];
  const scale = Math.max(shown.praise[0]?.rows.length ?? 0, shown.complaint[0]?.rows.length ?? 0);
  return listSection(kind, title, null, shown[kind], TOPIC_ROWS, ({ product, theme, rows }) => {
    const selection = { product, theme, kind };
    const bar = sized(el("span", "bar"), rows.length / scale);
    const count = countLink(`total ${sentiment}`, selection, bar, el("b", "", amount(rows.length, "person")));
    const top = el("div", "topic", el("h3", "", topicName(product, theme)), count);
    return el("li", "", top, quotable(rows, QUOTES).map(quote), aspectLinks(selection, rows));
  });
}

function duelsSection({ duels, products }) {
  if (!duels.length) return null;
  const scale = highest(duels.map(([leader]) => leader.rows.length));
  const size = Math.ceil(Math.min(products.length, PRODUCT_ROWS) / 2.5); // about as tall as the products beside it
  return listSection("duels", "headToHead", "headToHeadHelp", duels, Math.max(2, size), (sides) =>
    el(
      "li",
      "",
      sides.map((side) => duelSide(side, scale)),
    ),
  );
}

function duelSide({ product, rival, rows }, scale) {
  const bar = rows.length > 0 && sized(el("span", "bar"), rows.length / scale);
  const wins = countLink("side pos", { product, rival }, bar, el("b", "", number(rows.length)));
  const themes = detailLinks({ product, rival }, rows, "theme", themeName);
  return el("div", "duel", productLink(product), wins, themes);
}

function likedSection({ rows }) {
  const liked = rows.filter((row) => row.kind === "complaint" && row.turn.likes > 0);
  if (!liked.length) return null;
  liked.sort((a, b) => b.turn.likes - a.turn.likes || b.quad.score - a.quad.score);
  return listSection("liked", "mostLiked", null, firstOfEachText(liked), LIKED_ROWS, (row) =>
    el("li", "", el("h3", "", topicName(row.product, row.theme)), quote(row)),
  );
}
