// The text of one turn, with its spans marked.

const LONG_STRETCH = 480; // characters without a span, above which the middle is folded
const STRETCH_EDGE = 140;

/**
 * Cuts `text` wherever a span starts or ends, so spans may overlap. `spans` are `{start, end, role, quad}`, counted
 * in code points. Returns the paragraph, and its marks as `{node, spans}`. With `whole`, nothing is folded.
 */
function highlight(text, spans, whole) {
  const characters = Array.from(text);
  const cuts = [...new Set([0, characters.length, ...spans.flatMap((span) => [span.start, span.end])])];
  cuts.sort((a, b) => a - b);
  const paragraph = having(el("p", "text"), { dir: "auto" });
  const marks = [];
  for (let i = 1; i < cuts.length; i++) {
    const piece = characters.slice(cuts[i - 1], cuts[i]);
    const covering = spans.filter((span) => span.start < cuts[i] && cuts[i - 1] < span.end);
    if (covering.length) {
      marks.push({ node: markFor(piece.join(""), covering), spans: covering });
      paragraph.append(marks.at(-1).node);
    } else {
      paragraph.append(...(whole ? [piece.join("")] : stretch(piece)));
    }
  }
  return { paragraph, marks };
}

function markFor(text, spans) {
  const roles = new Set(spans.map((span) => span.role));
  const sentiments = new Set(spans.filter((span) => span.role === "opinion").map((span) => span.quad.sentiment));
  return el("mark", [...roles, ...sentiments, ...(sentiments.size > 1 ? ["mixed"] : [])].join(" "), text);
}

function stretch(characters) {
  if (characters.length <= LONG_STRETCH) return [characters.join("")];
  const middle = characters.slice(STRETCH_EDGE, -STRETCH_EDGE);
  const unfold = () => {
    const text = having(el("span", "", middle.join("")), { tabIndex: -1 });
    fold.replaceWith(text);
    text.focus({ preventScroll: true });
  };
  const fold = button("fold", unfold, `… ${amount(middle.length, "character")} …`);
  return [characters.slice(0, STRETCH_EDGE).join(""), fold, characters.slice(-STRETCH_EDGE).join("")];
}

/** The key to the marks. */
function markLegend() {
  const roles = ["target", "aspect"].map((role) => el("mark", role, words(role).toLowerCase()));
  const opinions = Object.keys(SIGNS).map((sentiment) => el("mark", `opinion ${sentiment}`, sentimentName(sentiment)));
  return el("p", "legend", roles, opinions);
}
