// Opinions over time: a small chart for all products together, and one for each of the first few.

const PRODUCT_CHARTS = 5;
const COLUMN_WIDTH = 34; // pixels, the least that a period takes

function trendSection({ rows, products, span, unit }) {
  if (!span || span[0] === span[1]) return null;
  const periods = periodsOf(span, unit);
  const charts = el("div", "charts");
  charts.style.setProperty("--width", `${Math.max(periods.length * COLUMN_WIDTH, 330)}px`);
  if (products.length > 1) charts.append(trendChart(words("allOpinions"), {}, rows, periods, unit));

  const count = Math.max(periods.length > 16 ? 2 : PRODUCT_CHARTS, view.getAll("product").length);
  const footer = growing(charts, sortedProducts(products), count, ({ key: product, rows: own }) =>
    trendChart(productLink(product), { product }, own, periods, unit),
  );
  const undated = rows.filter((row) => !row.turn.day).length;
  const help = note(
    words("overTimeHelp", { unit: words(unit) }),
    undated > 0 && ` ${words("undated", { opinions: amount(undated, "opinion") })}`,
  );
  return section("trend", "overTime", help, charts, footer);
}

function trendChart(title, selection, rows, periods, unit) {
  const own = byPeriod(rows, unit);
  const sums = periods.map(({ from }) => sumOf(own.get(from) ?? []));
  const scale = scaleOf(sums);
  const columns = periods.map((period, index) => {
    const bars = ["pos", "neg"].map((side) => sentimentBar({ ...selection, ...period }, sums[index], side, scale));
    return el("div", "period", bars, periodLabel(period.from, periods[index - 1]?.from, unit));
  });
  return el("figure", "", el("figcaption", "", title), el("div", "periods", columns));
}

/** Two lines: the small part of a date, and under it the large part where that differs from the period before. */
function periodLabel(day, before, unit) {
  if (unit === "year") return el("span", "note", day.slice(0, 4));
  const [small, large] = unit === "month" ? [dateName(day, "m"), "y"] : [String(Number(day.slice(8))), "m"];
  const isNew = !before || dateName(before, large) !== dateName(day, large);
  return el("span", "note", small, el("br"), isNew && el("b", "", dateName(day, large)));
}
