// The workbench on a saved page: the answers were recorded when it was written.
import { mount } from "./app.js";
import { wireTimeline } from "./timeline.js";

const UNRECORDED = { error: "This page does not hold that. Open the module in a notebook to see it." };

function sortedKeys(_, value) {
  const isObject = value && typeof value === "object" && !Array.isArray(value);
  return isObject ? Object.fromEntries(Object.keys(value).sort().map((key) => [key, value[key]])) : value;
}

for (const section of document.querySelectorAll(".irkit-export")) {
  const { subject, start, answers } = JSON.parse(section.lastElementChild.textContent);
  const ask = async (question, given) => answers[question + JSON.stringify(given, sortedKeys)] ?? UNRECORDED;
  section.replaceChildren();
  mount(section, { live: false, subject, start, ask });
}

for (const log of document.querySelectorAll(".irkit-log")) {
  const [timeline, ...views] = log.children;
  wireTimeline(timeline, Number(views[0]?.dataset.shows), (index) => {
    const wanted = views.find((view) => Number(view.dataset.shows) === index);
    if (!wanted) return `This page does not hold dump ${index}. Open the log in a notebook to see it.`;
    for (const view of views) view.hidden = view !== wanted;
    return null;
  });
}
