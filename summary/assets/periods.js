// Days, weeks, months and years. A day is a string such as "2025-03-09".

const DAY = 86_400_000; // in milliseconds
const dayOf = (date) => date.toISOString().slice(0, 10);

/** The first and last day of some rows, or null if none has a date. */
function daySpan(rows) {
  let [first, last] = [null, null];
  for (const { turn } of rows) {
    if (!turn.day) continue;
    if (first === null || turn.day < first) first = turn.day;
    if (last === null || turn.day > last) last = turn.day;
  }
  return first && [first, last];
}

/** The unit that suits a span of days, by the rule of the summary's tables. */
function unitFor([first, last]) {
  const days = (new Date(last) - new Date(first)) / DAY;
  return about.periods.find(([, longest]) => days <= longest)?.[0] ?? "year";
}

/** The first day of the period that holds `day`. Weeks start on Monday. */
function periodStart(day, unit) {
  if (unit === "day") return day;
  if (unit === "month") return `${day.slice(0, 7)}-01`;
  if (unit === "year") return `${day.slice(0, 4)}-01-01`;
  const date = new Date(day);
  return dayOf(new Date(date - ((date.getUTCDay() + 6) % 7) * DAY));
}

/** Every period of a span, as `{from, to}`. */
function periodsOf([first, last], unit) {
  const periods = [];
  const date = new Date(periodStart(first, unit));
  while (date <= new Date(last)) {
    const from = dayOf(date);
    if (unit === "year") date.setUTCFullYear(date.getUTCFullYear() + 1);
    else if (unit === "month") date.setUTCMonth(date.getUTCMonth() + 1);
    else date.setUTCDate(date.getUTCDate() + (unit === "week" ? 7 : 1));
    periods.push({ from, to: dayOf(new Date(date - DAY)) });
  }
  return periods;
}

/** The dated ones of `rows`, by the first day of their period. */
function byPeriod(rows, unit) {
  const starts = new Map();
  return groupBy(
    rows.filter((row) => row.turn.day),
    ({ turn: { day } }) => {
      if (!starts.has(day)) starts.set(day, periodStart(day, unit));
      return starts.get(day);
    },
  );
}

const periodName = (day, unit) => dateName(day, { month: "ym", year: "y" }[unit] ?? "ymd");
