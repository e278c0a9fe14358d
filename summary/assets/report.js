// The report: filters, the chart, and the conversations behind the chosen count.

const THREADS_PER_PAGE = 5;

const byId = (id) => document.getElementById(id);
const threads = readThreads();
const positions = new Map(threads.map((thread, index) => [thread, index + 1]));
const allOpinions = opinionsOf(threads);
let picked = null; // the product whose name was clicked; typed text matches any product that contains it
let chosen = null; // the button of the count on show

function filtered() {
  const [product, aspect] = ["product", "aspect"].map((id) => spellingKey(byId(id).value));
  const sentiments = new Set(Object.keys(SENTIMENTS).filter((key) => byId(key).checked));
  const minimum = byId("score").valueAsNumber;
  return allOpinions.filter(
    (opinion) =>
      (picked ? opinion.product === picked : opinion.product.key.includes(product)) &&
      opinion.aspect.key.includes(aspect) &&
      sentiments.has(opinion.quad.sentiment) &&
      (opinion.quad.score ?? 1) >= minimum,
  );
}

function update() {
  const opinions = filtered();
  const nothing = allOpinions.length ? "No opinion matches these filters." : "No opinions were found.";
  byId("minimum").value = byId("score").valueAsNumber.toFixed(2);
  byId("chart").replaceChildren(
    ...(opinions.length ? drawChart(opinions, byId("order").value, { select, pick }) : [el("p", "nothing", nothing)]),
  );
  chosen = null;
  showEvidence([opinions.length < allOpinions.length ? "All matching opinions" : "All opinions"], opinions);
}

function pick(product) {
  picked = product;
  byId("product").value = product.label;
  update();
  byId("chart").querySelector(".whole").focus();
}

function select(path, opinions, count) {
  chosen?.removeAttribute("aria-current");
  chosen = count;
  chosen.setAttribute("aria-current", "true");
  showEvidence(path, opinions);
  byId("evidence").focus({ preventScroll: true });
  byId("selection").scrollIntoView({ block: "nearest" });
}

/** Conversations with the most of `opinions` come first. */
function showEvidence(path, opinions) {
  const groups = ranked(opinions, "thread");
  const card = ({ name: thread, opinions: own }) =>
    drawThread(thread, own.map(({ quad }) => quad), thread.id ?? `Conversation ${number(positions.get(thread))}`);
  byId("selection").replaceChildren(...path.flatMap((step) => [" › ", el("bdi", "", step)]).slice(1));
  byId("found").textContent = `${plural(opinions.length, "opinion")} in ${plural(groups.length, "conversation")}`;
  byId("threads").replaceChildren(paged(groups, THREADS_PER_PAGE, "Conversations", (page) => page.map(card)));
  byId("evidence").scrollTop = 0;
}

byId("summary").textContent =
  `${plural(allOpinions.length, "opinion")} about ${plural(ranked(allOpinions, "product").length, "product")}, ` +
  `from ${plural(threads.length, "conversation")}`;
byId("found").after(markLegend());
byId("filters").onsubmit = (event) => event.preventDefault();
byId("filters").oninput = (event) => {
  if (event.target.id === "product") picked = null;
  update();
};
byId("clear").onclick = () => {
  byId("filters").reset();
  picked = null;
  update();
};
byId("skip").onclick = () => byId("evidence").focus();
byId("evidence").onkeydown = (event) => {
  if (event.key === "Escape") (chosen?.isConnected ? chosen : byId("product")).focus();
};
update();
