// Correcting one conversation: fix, drop or add an opinion, and mark the whole as checked.

const TURNS_PER_EDITOR_PAGE = 50;

/** Every comment and quad of a thread, to be corrected. `changed` is called after each correction. */
function threadEditor(thread, changed) {
  const order = readingOrder(thread.turns);
  const checked = having(el("input"), { type: "checkbox", checked: corrections.checked.has(thread.index) });
  checked.onchange = () => {
    correct(() => corrections.checked[checked.checked ? "add" : "delete"](thread.index));
    changed();
  };
  let tree;
  const pages = paged(order, TURNS_PER_EDITOR_PAGE, (page) => {
    tree = new EditableTree(thread, order, page, changed);
    return tree.refresh();
  });

  function undo() {
    correct(() => {
      corrections.quads.delete(thread.index);
      corrections.checked.delete(thread.index);
    });
    checked.checked = false;
    tree.refresh();
    changed();
  }

  const foot = el(
    "div",
    "below",
    el("label", "check", checked, words("markChecked")),
    button("plain", undo, words("undo")),
  );
  return [note(words("editorHelp")), pages, foot];
}

/** A page of turns in which each chip opens a form, and each comment can gain an opinion. */
class EditableTree extends TreeView {
  whole = true;

  constructor(thread, order, page, changed) {
    super(thread, order, new Set(page));
    having(this, { page: new Set(page), changed });
  }

  refresh() {
    return this.show(this.thread.quads.filter((quad) => this.page.has(quad.opinion.turn)));
  }

  drawTurn(index) {
    const node = super.drawTurn(index);
    const { text, topic } = this.turns[index];
    if (this.page.has(index) && text.trim() && !topic) {
      node.append(button("chip add", () => this.openForm(index, null), words("add")));
    }
    return node;
  }

  drawChip(quad) {
    return having(super.drawChip(quad), { onclick: () => this.openForm(quad.opinion.turn, quad) });
  }

  /** Opens the form under a turn, for `quad` or for a new one. */
  openForm(index, quad) {
    const turnNode = () => this.rows.find((row) => row.index === index).node;
    const close = () => {
      this.refresh();
      turnNode().querySelector(".add").focus();
    };
    const replace = (quads) => {
      const others = this.thread.quads;
      const next = quad ? others.flatMap((each) => (each === quad ? quads : each)) : [...others, ...quads];
      correct(() => corrections.quads.set(this.thread.index, next));
      close();
      this.changed();
    };
    this.node.querySelector("form")?.remove();
    const form = quadForm(this, index, quad, replace, close);
    turnNode().append(form);
    form.querySelector("input").focus();
  }
}

/** The form for one quad. `replace` takes the quads that stand in its place: one, or none. */
function quadForm(tree, index, quad, replace, close) {
  const { thread } = tree;
  const error = having(el("p", "error"), { role: "alert" });
  const spans = { target: quad?.target, aspect: quad?.aspect, opinion: quad?.opinion };
  const boxes = {};

  function spanField(role, placeholder) {
    const shown = () => (spans[role] ? oneLine(textOf(thread, spans[role])) : "");
    const box = having(el("input"), { name: role, value: shown(), placeholder, autocomplete: "off" });
    const take = button("plain", takeSelection, words("useSelection"));
    take.onpointerdown = (event) => event.preventDefault(); // which would clear the selection
    function takeSelection() {
      const span = selectedSpan(tree);
      error.textContent = span ? "" : words("selectFirst");
      if (!span) return;
      spans[role] = span;
      box.value = shown();
    }
    boxes[role] = box;
    return el("div", "span-field", field(words(role), box), take);
  }

  /** The span that a box stands for: the one that it was given, unless its text was changed. */
  function spanIn(role, turns, near) {
    const text = oneLine(boxes[role].value);
    if (spans[role] && text === oneLine(textOf(thread, spans[role]))) return spans[role];
    return text ? findSpan(thread, text, turns, near) : null;
  }

  function save(event) {
    event.preventDefault();
    const opinion = spanIn("opinion", [index], spans.opinion?.start ?? 0);
    if (opinion?.turn !== index) return fill(error, words("notInComment"));
    const next = { opinion, sentiment: sentiment.value, score: 1, theme: theme.value || null };
    for (const role of ["target", "aspect"]) {
      next[role] = spanIn(role, pathUp(thread.turns, index), opinion.start);
      if (!next[role] && boxes[role].value.trim()) return fill(error, words("notAbove", { text: boxes[role].value }));
    }
    next.target ??= topicAbove(thread.turns, index);
    const place = (each) => JSON.stringify(ROLES.map((role) => each[role] && Object.values(each[role])));
    if (thread.quads.some((other) => other !== quad && place(other) === place(next))) {
      return fill(error, words("duplicate"));
    }
    return replace([next]);
  }

  const sentiments = Object.keys(SIGNS).map((key) => [key, sentimentName(key)]);
  const themes = about.themes.map((key) => [key, themeName(key)]);
  const sentiment = having(menu([["", ""], ...sentiments], quad?.sentiment ?? ""), {
    name: "sentiment",
    required: true,
  });
  const theme = having(menu([["", ""], ...themes], quad?.theme ?? ""), { name: "theme", required: true });
  const form = el(
    "form",
    "quad-form",
    note(words("formHelp")),
    spanField("opinion", ""),
    spanField("target", words("noTarget")),
    spanField("aspect", words("noAspect")),
    el("div", "fields", field(words("sentiment"), sentiment), themes.length > 0 && field(words("theme"), theme)),
    error,
    el(
      "div",
      "tools",
      el("button", "plain main", words("save")),
      button("plain", close, words("cancel")),
      quad && button("plain", () => replace([]), words("drop")),
    ),
  );
  form.onsubmit = save;
  form.onkeydown = (event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault(); // which would close the whole panel
    close();
  };
  return form;
}

/** A turn and those above it, nearest first. */
function pathUp(turns, index) {
  const path = [];
  for (let at = index; at !== null; at = turns[at].reply_to) path.push(at);
  return path;
}

/** The topic above a turn, which is the product of an opinion that names none. */
function topicAbove(turns, index) {
  const turn = pathUp(turns, index).find((at) => turns[at].topic && turns[at].text);
  return turn === undefined ? null : { turn, start: 0, end: charactersOf(turns[turn]).length };
}

/** Where `text` stands, in any case, in the first of `turns` that has it. Whole words win, then the nearest. */
function findSpan(thread, text, turns, near) {
  const literal = text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replaceAll(" ", "\\s+");
  for (const pattern of [`(?<![a-z0-9])${literal}(?![a-z0-9])`, literal]) {
    for (const turn of turns) {
      const source = thread.turns[turn].text;
      const found = Array.from(source.matchAll(new RegExp(pattern, "giu")), (match) => {
        const start = codePoints(source.slice(0, match.index));
        return { turn, start, end: start + codePoints(match[0]) };
      });
      if (!found.length) continue;
      if (turn !== turns[0]) return found.at(-1);
      return found.sort((a, b) => Math.abs(a.start - near) - Math.abs(b.start - near))[0];
    }
  }
  return null;
}

const codePoints = (text) => Array.from(text).length;

/** The words selected within one comment of a tree, without the space around them, or null. */
function selectedSpan(tree) {
  const selection = getSelection();
  if (!selection.rangeCount) return null;
  const range = selection.getRangeAt(0);
  const paragraph = [...tree.node.querySelectorAll(".text")].find((node) => node.contains(range.startContainer));
  const text = range.toString();
  if (!paragraph?.contains(range.endContainer) || !text.trim()) return null;
  const before = new Range();
  before.setStart(paragraph, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const start = codePoints(before.toString()) + text.length - text.trimStart().length;
  return { turn: Number(paragraph.closest(".turn").dataset.turn), start, end: start + codePoints(text.trim()) };
}
