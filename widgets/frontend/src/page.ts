// The workbench on a saved page: the answers were recorded when it was written.
import { mount } from "./app";
import type { Answer, Ask } from "./bench";
import type { Failure, SavedPage } from "./messages";
import { wireTimeline } from "./timeline";

const UNRECORDED: Failure = {
  error: "This page does not hold that. Open the module in a notebook to see it.",
};

function sortedKeys(_key: string, value: unknown) {
  if (!value || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

for (const section of document.querySelectorAll(".irkit-export")) {
  const { subject, start, answers }: SavedPage = JSON.parse(
    section.lastElementChild?.textContent ?? "",
  );
  const ask: Ask = async (question, given) => {
    const key = question + JSON.stringify(given, sortedKeys);
    return (answers[key] as Answer<typeof question> | undefined) ?? UNRECORDED;
  };
  section.replaceChildren();
  mount(section, { live: false, subject, start, ask });
}

for (const log of document.querySelectorAll(".irkit-log")) {
  const [timeline, ...views] = log.querySelectorAll<HTMLElement>(":scope > *");
  if (!timeline) continue;
  wireTimeline(timeline, Number(views[0]?.dataset.shows), async (index) => {
    const wanted = views.find((view) => Number(view.dataset.shows) === index);
    if (!wanted)
      return `This page does not hold dump ${index}. Open the log in a notebook to see it.`;
    for (const view of views) view.hidden = view !== wanted;
    return null;
  });
}
