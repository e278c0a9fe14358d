// One conversation in a frame that takes the height of its content.

const [only] = threads;
const card = el("article", "thread", threadHeader(only, only.quads), drawThread(only, only.quads, TURNS_PER_UNFOLD));
const frameContent = document.body.appendChild(having(el("main", "", markLegend(), card), { id: "view" }));
new ResizeObserver(() => {
  const height = Math.ceil(frameContent.getBoundingClientRect().height);
  if (window.frameElement) window.frameElement.style.height = `${height}px`;
}).observe(frameContent);
