// The panel that opens over the report: the conversations behind a number, or the corrections.

const THREADS_SHOWN = 8;

const panel = having(el("dialog"), { id: "panel" });
panel.setAttribute("aria-labelledby", "selection");
panel.oncancel = (event) => {
  event.preventDefault();
  go(address());
};
panel.onmousedown = (event) => {
  const isOutside = event.target === panel && event.clientX < panel.getBoundingClientRect().left;
  if (isOutside) go(address());
};

function drawPanel() {
  const name = panelView.get("panel");
  if (name !== "comments" && name !== "corrections") {
    panel.close();
    return fill(panel);
  }
  const [title, ...content] = name === "comments" ? commentsPanel(currentSelection()) : correctionsPanel();
  const heading = having(el("h2", "", title), { id: "selection", tabIndex: -1 });
  fill(panel, el("header", "", heading, link("plain", address(), words("close"))), el("div", "inside", content));
  if (!panel.open) panel.showModal();
  panel.scrollTop = 0;
  return heading.focus();
}

/** The title and content for a selection. Conversations with most of its opinions come first, then the most liked. */
function commentsPanel(selection) {
  const totals = el("div");
  const showTotals = () => fill(totals, selectionTotals(selection));
  showTotals();

  const groups = largest(selectedRows(selection), "thread");
  const alone = threads[selection.thread];
  if (alone?.turns && !groups.length) groups.push({ key: alone, rows: [] });
  for (const group of groups) group.likes = highest(group.rows.map((row) => row.turn.likes ?? 0));
  groups.sort((a, b) => b.rows.length - a.rows.length || b.likes - a.likes);

  const list = having(el("div"), { id: "threads" });
  const footer = growing(list, groups, THREADS_SHOWN, ({ key: thread, rows }) =>
    threadCard(
      thread,
      rows.map((row) => row.quad),
      showTotals,
    ),
  );
  const title = selectionPath(selection)
    .flatMap((step) => [" › ", typed(step)])
    .slice(1);
  return [title, totals, markLegend(), list, footer];
}

function selectionTotals(selection) {
  const rows = selectedRows(selection);
  const sum = sumOf(rows);
  const found = words("found", {
    opinions: amount(sum.opinions, "opinion"),
    people: amount(sum.people, "person"),
    conversations: amount(new Set(rows.map((row) => row.thread)).size, "conversation"),
  });
  const kinds = KINDS.filter((kind) => sum[kind] > 0 && sum[kind] < sum.opinions);
  const parts = kinds.map((kind) =>
    countLink("tag", { ...selection, kind }, words(kind), el("b", "", number(sum[kind]))),
  );
  const filters = currentFilters().map(([key, value]) => filterName(key, value));
  return [
    el(
      "div",
      "below",
      having(el("p", "", found), { id: "found" }),
      button("plain", () => downloadOpinions(rows), words("csv")),
    ),
    filters.length > 0 && note(words("filters"), ": ", typed(filters.join(" · "))),
    el("p", "tags", parts),
    !corrections.kept && isCorrected() && el("p", "error", words("notKept")),
  ];
}

function threadStatus({ index }) {
  if (corrections.checked.has(index)) return el("span", "tag status checked", words("checked"));
  return corrections.quads.has(index) && el("span", "tag status", words("unchecked"));
}

/** A conversation with some of its quads, and a button that turns it into the editor. */
function threadCard(thread, quads, changed) {
  const [top, body] = [el("div"), el("div")];
  let editing = false;
  const toggle = button("plain", switchMode);
  const shownQuads = () => (editing || !quads.every((quad) => thread.quads.includes(quad)) ? thread.quads : quads);

  function drawTop() {
    toggle.textContent = words(editing ? "done" : "correct");
    fill(top, threadHeader(thread, shownQuads(), threadStatus(thread), toggle));
  }

  function onCorrection() {
    quads = thread.quads;
    drawTop();
    changed();
  }

  function drawAll() {
    drawTop();
    const open = shownQuads().length ? 0 : TURNS_PER_UNFOLD;
    fill(body, editing ? threadEditor(thread, onCorrection) : drawThread(thread, shownQuads(), open));
  }

  function switchMode() {
    editing = !editing;
    drawAll();
    toggle.focus();
  }

  drawAll();
  return el("article", "thread", top, body);
}
