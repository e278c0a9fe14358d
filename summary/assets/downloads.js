// What can be taken out of the page: opinions as CSV, the names file, labelled dialogues, and the page itself.

const FORMULA = /^(?:[\t\r\n]|[\s\0\x1c-\x1f\x85]*[-+=@－＋＝＠])/; // as in summary/rows.py

function download(name, type, pieces) {
  const href = URL.createObjectURL(new Blob(pieces, { type }));
  having(el("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function csvCell(value) {
  if (typeof value === "number") return String(value);
  let text = value ?? "";
  const { longestCell } = about.csv;
  if (text.length > longestCell && codePoints(text) > longestCell) {
    text = `${Array.from(text).slice(0, longestCell).join("")}…`;
  }
  return `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/** The byte order mark makes Excel read UTF-8. */
function downloadCsv(name, lines) {
  download(name, "text/csv", ["\ufeff", lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("")]);
}

/** The file that `dmca summarize -o OPINIONS.csv` writes, for some rows. */
function downloadOpinions(rows) {
  const { columns } = about.csv;
  const lines = rows.map((row) => {
    const cells = opinionCells(row);
    return columns.map((column) => cells.get(column));
  });
  downloadCsv("opinions.csv", [columns, ...lines]);
}

/** As `quad_row` in summary/rows.py, with the product. */
function opinionCells({ thread, turn, quad, product }) {
  const [before, after] = surroundings(turn, quad.opinion, about.csv.context);
  const cells = new Map(
    Object.entries({
      conversation_id: thread.id,
      speaker: turn.speaker,
      sentiment: quad.sentiment,
      score: quad.score,
      context: before + textOf(thread, quad.opinion) + after,
      reference: `${thread.id ?? "None"}#${turn.id ?? quad.opinion.turn}`,
      theme: quad.theme,
      versus: versusNames(thread, quad).join(about.csv.separator),
      time: turn.time,
      likes: turn.likes,
      product: product === UNNAMED ? about.unnamed.en : product,
    }),
  );
  for (const role of ROLES.filter((each) => quad[each])) {
    cells.set(role, textOf(thread, quad[role]));
    cells.set(role === "opinion" ? "comment_id" : `${role}_comment_id`, thread.turns[quad[role].turn].id);
    for (const [name, value] of Object.entries(quad[role])) cells.set(`${role}_${name}`, value);
  }
  for (const [key, column] of about.csv.kept) cells.set(column, columnValue(turn, key));
  return cells;
}

/** The targets, as typed, on the other side of a quad's comparison. */
function versusNames(thread, quad) {
  const text = ({ target }) => (target ? textOf(thread, target) : about.unnamed.en);
  const name = (each) => text(each).toLowerCase().replace(/\s/g, "");
  const others = groupBy(otherSide(thread, quad), name);
  others.delete(name(quad));
  return Array.from(others.values(), ([first]) => text(first));
}

/** Lists every spelling, so that the next summary has exactly this page's products. */
function downloadNames() {
  const lines = new Map();
  for (const [product, spellings] of spellingsByProduct()) {
    for (const text of spellings) lines.set(oneLine(text), product);
  }
  lines.delete("");
  downloadCsv("names.csv", [["name", "product"], ...lines]);
}

/** Only checked conversations: in any other, a missed opinion would be learned as none. */
function downloadLabels() {
  const checked = threads.filter((thread) => corrections.checked.has(thread.index));
  download(
    "labels.jsonl",
    "application/jsonl",
    checked.map((thread) => `${JSON.stringify(labelled(thread))}\n`),
  );
}

function labelled(thread) {
  const span = (found) => found && { text: textOf(thread, found), ...found };
  return {
    id: thread.id,
    turns: thread.turns.map(({ day, ...turn }) => turn),
    quads: thread.quads.map(({ target, aspect, opinion, sentiment, theme }) => ({
      target: span(target),
      aspect: span(aspect),
      opinion: span(opinion),
      sentiment,
      theme,
    })),
  };
}

/** This file again, with the corrections in it, to forward or to go on with in another browser. */
function downloadReport() {
  const saved = having(el("script"), { id: "saved", type: "application/json" });
  saved.text = JSON.stringify({ ...correctionsJson(), time: Date.now() }).replaceAll("<", "\\u003c");
  const scripts = [saved, ...document.querySelectorAll("script:not(#saved)")].map((node) => node.outerHTML);
  const start = `<!doctype html>\n<html>${document.head.outerHTML}<body>`;
  download("report-corrected.html", "text/html", [start, scripts.join("\n"), "</body></html>\n"]);
}
