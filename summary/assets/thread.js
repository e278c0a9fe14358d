// One conversation, drawn as a tree with its quads highlighted and linked across turns.

const QUADS_PER_PAGE = 20;
const TURNS_PER_UNFOLD = 30;

/** The top of a conversation's card. */
function threadHeader(thread, quads, ...tools) {
  const comments = thread.turns.filter((turn) => !turn.topic).length;
  const size = `${amount(comments, "comment")} · ${amount(quads.length, "opinion")}`;
  return el("header", "", el("h3", "", typed(threadName(thread))), el("span", "note", size), tools);
}

/** The tree of `thread` with `quads`, a page of them at a time. Its first `open` turns are shown, relevant or not. */
function drawThread(thread, quads, open = 0) {
  const order = readingOrder(thread.turns);
  const place = new Map(order.map((index, position) => [index, position]));
  const sorted = quads.toSorted(
    (a, b) => place.get(a.opinion.turn) - place.get(b.opinion.turn) || a.opinion.start - b.opinion.start,
  );
  return paged(sorted, QUADS_PER_PAGE, (page) => {
    const wanted = new Set(page[0] === sorted[0] ? order.slice(0, open) : []);
    return new TreeView(thread, order, wanted).show(page);
  });
}

/** The rows of a tree under a layer of lines. One quad is active: its spans are outlined and joined. */
class TreeView {
  whole = false; // whether long comments are left unfolded

  /** `order` is the thread's reading order, and `wanted` the turns to show besides those that the quads need. */
  constructor(thread, order, wanted) {
    having(this, { thread, turns: thread.turns, order, wanted });
    this.lines = svg("svg", { class: "lines", "aria-hidden": true });
    this.list = el("div");
    this.node = el("div", "tree", this.lines, this.list);
    new ResizeObserver(() => this.drawLines()).observe(this.node);
  }

  show(quads) {
    const spans = quads.flatMap((quad) =>
      ROLES.filter((role) => quad[role]).map((role) => ({ ...quad[role], role, quad })),
    );
    this.spans = groupBy(spans, (span) => span.turn);
    this.rivals = new Map(this.thread.rows.map((row) => [row.quad, row.rivals]));
    this.active = spans.find((span) => span.turn !== span.quad.opinion.turn)?.quad;
    for (const index of relevantTurns(this.turns, quads)) this.wanted.add(index);
    this.drawRows();
    return this.node;
  }

  drawRows() {
    this.marks = [];
    this.chips = new Map();
    this.rows = treeRows(this.turns, this.order, this.wanted);
    for (const row of this.rows) {
      row.node = row.folded ? this.drawFold(row.folded) : this.drawTurn(row.index);
      row.node.style.setProperty("--level", row.level);
    }
    this.list.replaceChildren(...this.rows.map((row) => row.node));
    this.activate(this.active);
  }

  drawFold(folded) {
    const next = folded.slice(0, TURNS_PER_UNFOLD);
    const unfold = () => {
      next.forEach((index) => this.wanted.add(index));
      this.drawRows();
      this.rows.find((row) => row.index === next[0]).node.focus({ preventScroll: true });
    };
    const phrase = next.length < folded.length ? "unfoldPart" : "unfold";
    const label = words(phrase, { n: next.length, comments: amount(folded.length, "comment") });
    return el("div", "folded", button("fold", unfold, label));
  }

  drawTurn(index) {
    const turn = this.turns[index];
    const spans = this.spans.get(index) ?? [];
    const { paragraph, marks } = highlight(turn.text, spans, this.whole);
    for (const mark of marks) {
      const quads = [...new Set(mark.spans.map((span) => span.quad))];
      mark.node.onclick = () => this.activate(quads[(quads.indexOf(this.active) + 1) % quads.length]);
      this.marks.push(mark);
    }
    const chips = spans.filter((span) => span.role === "opinion").map((span) => this.drawChip(span.quad));
    const body = turn.text.trim() ? paragraph : note(words("noText"));
    const node = el("div", spans.length ? "turn" : "turn context", el("span", "dot"), byline(turn, index), body, chips);
    node.dataset.turn = index;
    node.tabIndex = -1;
    return node;
  }

  drawChip(quad) {
    const activate = () => this.activate(quad);
    const text = (span) => typed(textOf(this.thread, span));
    const rivals = (this.rivals.get(quad) ?? []).map(productName).join(", ");
    const score = having(el("span", "note score", shownScore(quad).toFixed(2)), { title: words("scoreHelp") });
    const chip = button(
      `chip ${quad.sentiment}`,
      activate,
      el("b", "", sentimentName(quad.sentiment)),
      quad.target ? text(quad.target) : el("i", "", productName(UNNAMED)),
      quad.aspect && ["›", text(quad.aspect)],
      "›",
      text(quad.opinion),
      rivals ? el("span", "note", say(quad.sentiment === "pos" ? "beats" : "losesTo", { rival: typed(rivals) })) : null,
      quad.theme && el("span", "tag", typed(themeName(quad.theme))),
      quad.score < 1 && score,
    );
    chip.onfocus = chip.onpointerenter = activate;
    this.chips.set(quad, chip);
    return chip;
  }

  activate(quad) {
    this.active = quad;
    for (const { node, spans } of this.marks)
      node.classList.toggle(
        "active",
        spans.some((s) => s.quad === quad),
      );
    for (const [own, chip] of this.chips) chip.classList.toggle("active", own === quad);
    this.drawLines();
  }

  drawLines() {
    if (!this.node.isConnected) return;
    const frame = this.node.getBoundingClientRect();
    const lastBox = (node) => {
      const { x, y, width, height } = [...node.getClientRects()].at(-1) ?? frame;
      return new DOMRect(x - frame.x, y - frame.y, width, height);
    };
    const branches = this.rows
      .filter((row) => row.above)
      .map((row) => {
        const skips = row.above.index !== this.turns[row.index].reply_to;
        const d = branchPath(lastBox(row.above.node.firstChild), lastBox(row.node.firstChild));
        return svg("path", { class: skips ? "branch skips" : "branch", d });
      });
    const ends = ROLES.flatMap(
      (role) => this.marks.findLast((mark) => mark.spans.some((s) => s.quad === this.active && s.role === role)) ?? [],
    );
    const links = [];
    if (new Set(ends.map((mark) => mark.spans[0].turn)).size > 1) {
      const d = linkPath(
        ends.map((mark) => lastBox(mark.node)),
        frame.width - 2,
      );
      links.push(svg("path", { class: `link ${this.active.sentiment}`, d }));
    }
    this.lines.replaceChildren(...branches, ...links);
  }
}

function byline(turn, index) {
  const place = turn.reply_to === null ? `#${index}` : words("replyTo", { turn: index, parent: turn.reply_to });
  const details = [
    turn.day && dateName(turn.day),
    turn.likes && amount(turn.likes, "like"),
    place,
    turn.id && `id ${turn.id}`,
    ...Object.entries(turn.metadata ?? {}).map(([column, value]) => `${column}: ${value}`),
  ];
  const author = turn.topic ? words("topic") : turn.speaker;
  return el("p", "byline", author ? el("bdi", "speaker", author) : null, details.filter(Boolean).map(typed));
}

function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** From the dot of a turn to the dot of its reply. */
function branchPath(from, to) {
  const [x, y] = [from.x + from.width / 2, to.y + to.height / 2];
  return `M${x} ${from.bottom}` + (to.x > from.x ? `V${y - 7}q0 7 7 7H${to.x}` : `V${to.y}`);
}

/** Joins marks without crossing text: from under each one, between the lines, to a rail in the right margin. */
function linkPath(boxes, rail) {
  const arm = (box) => `M${box.x + box.width / 2} ${box.bottom}q0 4 4 4H${rail - 8}`;
  const [first, ...others] = boxes.toSorted((a, b) => a.bottom - b.bottom);
  const joins = others.map((box) => arm(box) + (box.bottom > first.bottom + 1 ? `q8 0 8 -8V${first.bottom + 12}` : ""));
  return `${arm(first)}q8 0 8 8${joins.join("")}`;
}
