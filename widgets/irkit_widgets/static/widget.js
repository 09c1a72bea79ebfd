// The workbench in a notebook: questions go to the kernel.
import { mount } from "./app.js";
import { wireTimeline } from "./timeline.js";

function render({ model, el }) {
  const view = Math.random().toString(36).slice(2); // one widget may be shown twice
  const pending = new Map();
  let count = 0;
  const ask = (question, given) =>
    new Promise((resolve) => {
      pending.set(++count, resolve);
      model.send({ view, number: count, question, arguments: given });
    });
  const { html, current } = model.get("_timeline");
  if (html) {
    const timeline = el.appendChild(document.createElement("div"));
    timeline.innerHTML = html;
    wireTimeline(timeline, current, async (index) => (await ask("open_dump", { index })).error);
  }
  const app = mount(el, { live: true, subject: model.get("_subject"), start: {}, ask });
  model.on("change:_subject", () => app.setSubject(model.get("_subject")));
  model.on("msg:custom", (message) => {
    if ("moved_by" in message) app.sessionMoved(message.moved_by === view);
    else if (message.view === view) {
      pending.get(message.number)(message.answer);
      pending.delete(message.number);
    }
  });
}

export default { render };
