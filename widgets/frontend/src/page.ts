// The workbench on a saved page: the answers were recorded when it was written.
import { mount } from "./app";
import type { Answer, Host } from "./bench";
import { fill, h } from "./dom";
import type { Failure, SavedPage } from "./messages";
import { Bench } from "./store";
import { wireTimeline } from "./timeline";

const UNRECORDED: Failure = {
  error: "This page does not hold that. Open the module in a notebook to see it.",
};

function sortedKeys(_key: string, value: unknown) {
  if (!value || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

for (const section of document.querySelectorAll(".irkit-export")) {
  const saved: SavedPage = JSON.parse(section.lastElementChild?.textContent ?? "");
  const send: Host["send"] = async (question, given, revision) => {
    const number = saved.questions[question + JSON.stringify(given, sortedKeys)];
    const answer = saved.answers[number ?? -1] as Answer<typeof question> | undefined;
    return { answer: answer ?? UNRECORDED, revision };
  };
  section.replaceChildren();
  mount(section, new Bench({ live: false, start: saved.start, now: () => saved, send }));
}

for (const log of document.querySelectorAll(".irkit-log")) {
  const [timeline, ...views] = log.querySelectorAll<HTMLElement>(":scope > *");
  if (!timeline) continue;
  const problem = h("pre", { role: "alert" });
  const light = wireTimeline(timeline, (index) => {
    const wanted = views.find((view) => Number(view.dataset.shows) === index);
    const missing = `This page does not hold dump ${index}. Open the log in a notebook to see it.`;
    fill(problem, !wanted && missing);
    if (!wanted) return;
    for (const view of views) view.hidden = view !== wanted;
    light(index);
  });
  timeline.querySelector("small")?.after(problem);
  light(Number(views[0]?.dataset.shows));
}
