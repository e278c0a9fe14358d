// Numbers, dates and names in the reader's language. The phrases themselves are in phrases.js.

const LANGUAGES = ["en", "zh"];
let language = about.language;

/** A phrase as a list of strings and nodes, with each `{name}` replaced by that one of `values`. */
function say(key, values = {}) {
  const pieces = PHRASES[key][LANGUAGES.indexOf(language)].split(/\{(\w+)\}/);
  return pieces.map((piece, index) => (index % 2 ? values[piece] : piece));
}

/** A phrase as one string. */
const words = (key, values) => say(key, values).join("");

const numberFormat = new Intl.NumberFormat("en");
const number = (count) => numberFormat.format(count);
const percent = (share) => `${Math.round(100 * share)}%`;

/** "1 opinion", "2 opinions", "2 条观点". */
function amount(count, unit) {
  const [one, many, chinese] = UNITS[unit];
  if (language === "zh") return `${number(count)} ${chinese}`;
  return `${number(count)} ${count === 1 ? one : many}`;
}

const dateFormats = new Map();

/** A day such as "2025-03-09", with the parts that `style` names: any of "y", "m" and "d". */
function dateName(day, style = "ymd") {
  if (!dateFormats.has(language + style)) {
    const options = { timeZone: "UTC" };
    if (style.includes("y")) options.year = "numeric";
    if (style.includes("m")) options.month = "short";
    if (style.includes("d")) options.day = "numeric";
    dateFormats.set(language + style, new Intl.DateTimeFormat(language, options));
  }
  const date = new Date(day);
  return Number.isNaN(date.getTime()) ? day : dateFormats.get(language + style).format(date);
}

const chineseThemes = new Map(Object.entries(about.chineseThemes));
const themeName = (theme) => (language === "zh" ? (chineseThemes.get(theme) ?? theme) : theme);
const productName = (product) => (product === UNNAMED ? about.unnamed[language] : product);
const sentimentName = (sentiment) => `${SIGNS[sentiment]} ${words(sentiment)}`;
const threadName = (thread) => thread.id ?? words("conversationNumber", { n: number(thread.index + 1) });
