// The workbench in a notebook: questions go to the kernel.
import type { RenderProps } from "@anywidget/types";
import { mount } from "./app";
import { type Answer, type Ask, failed } from "./bench";
import type { Reply, Request, SessionMoved, Subject, Timeline } from "./messages";
import { wireTimeline } from "./timeline";

interface State {
  _subject: Subject;
  _timeline: Timeline | Record<string, never>;
}

function render({ model, el }: RenderProps<State>) {
  const view = Math.random().toString(36).slice(2); // one widget may be shown twice
  const pending = new Map<number, (answer: unknown) => void>();
  let count = 0;
  const ask: Ask = (question, given) =>
    new Promise((resolve) => {
      count += 1;
      pending.set(count, (answer) => resolve(answer as Answer<typeof question>));
      model.send({ view, number: count, question, arguments: given } satisfies Request);
    });
  const { html, current } = model.get("_timeline");
  if (html) {
    const timeline = el.appendChild(document.createElement("div"));
    timeline.innerHTML = html;
    wireTimeline(timeline, current, async (index) => {
      const answer = await ask("open_dump", { index });
      return failed(answer) ? answer.error : null;
    });
  }
  const app = mount(el, { live: true, subject: model.get("_subject"), start: {}, ask });
  model.on("change:_subject", () => app.setSubject(model.get("_subject")));
  model.on("msg:custom", (message: Reply | SessionMoved) => {
    if ("moved_by" in message) app.sessionMoved(message.moved_by === view);
    else if (message.view === view) {
      pending.get(message.number)?.(message.answer);
      pending.delete(message.number);
    }
  });
}

export default { render };
