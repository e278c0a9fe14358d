// One conversation in a frame that takes the height of its content.

const [thread] = readThreads();
const view = document.getElementById("view");
view.append(markLegend(), drawThread(thread, thread.quads, thread.id ?? "Conversation", TURNS_PER_UNFOLD));
new ResizeObserver(() => {
  if (window.frameElement) window.frameElement.style.height = `${Math.ceil(view.getBoundingClientRect().height)}px`;
}).observe(view);
