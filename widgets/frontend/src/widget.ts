// The workbench in a notebook: questions go to the kernel.
import type { AnyModel, RenderProps } from "@anywidget/types";
import { mount } from "./app";
import type { Answer, Host } from "./bench";
import { cellLink } from "./cell";
import { h } from "./dom";
import { kernelOf, watchKernel } from "./kernel";
import { wireKeys } from "./keys";
import type {
  CellRun,
  Reply,
  Request,
  SessionMoved,
  Start,
  Status,
  Subject,
  Timeline,
} from "./messages";
import { Bench } from "./store";
import { wireTimeline } from "./timeline";

interface State {
  _subject: Subject;
  _status: Status;
  _timeline: Timeline | null;
  _cell_run: CellRun | null;
  _start: Start;
  _id: string;
}

/** A reply is handed on only once the state that it names has arrived too. */
function channel(model: AnyModel<State>, view: string): Host["send"] {
  const pending = new Map<number, (reply: Reply) => void>();
  const replies = new Set<Reply>();
  let count = 0;

  function deliver() {
    for (const reply of replies) {
      if (reply.revision > model.get("_status").revision) return;
      pending.get(reply.number)?.(reply);
      pending.delete(reply.number);
      replies.delete(reply);
    }
  }

  model.on("change:_status", deliver);
  model.on("msg:custom", (message: Reply | SessionMoved) => {
    if ("view" in message && message.view === view) replies.add(message);
    deliver();
  });
  return (question, given, revision) =>
    new Promise((resolve) => {
      count += 1;
      pending.set(count, (reply) =>
        resolve({ answer: reply.answer as Answer<typeof question>, revision: reply.revision }),
      );
      model.send({ view, number: count, revision, question, arguments: given } satisfies Request);
    });
}

function timelineOf(model: AnyModel<State>, bench: Bench) {
  const el = h("div");
  let html = "";
  let light: ReturnType<typeof wireTimeline> | undefined;
  bench.watch(() => {
    const timeline = model.get("_timeline");
    if (!timeline) return;
    if (html !== timeline.html) {
      html = timeline.html;
      el.innerHTML = html;
      light = wireTimeline(el, (index) => bench.openDump(index));
    }
    light?.(bench.status.dump, timeline.edited);
    el.inert = !bench.connected;
    el.ariaBusy = String(bench.picked.target !== bench.subject.target);
  });
  return el;
}

function render({ model, el }: RenderProps<State>) {
  const view = Math.random().toString(36).slice(2); // one widget may be shown twice
  const [cells, kernel, run] = [window.irkitCells, kernelOf(model)?.id, model.get("_cell_run")];
  const hasCell = cells && kernel && run;
  const bench = new Bench({
    live: true,
    start: model.get("_start"),
    now: () => ({ subject: model.get("_subject"), status: model.get("_status") }),
    send: channel(model, view),
    cell: hasCell ? cellLink(cells, kernel, run, el) : undefined,
  });
  const frame = el.appendChild(h("div", {}, timelineOf(model, bench)));
  const app = mount(frame, bench);
  wireKeys(frame, bench);
  model.on("change:_status", () => bench.arrived());
  model.on("msg:custom", (message: Reply | SessionMoved) => {
    if ("moved_by" in message) app.sessionMoved(message.moved_by === view);
  });
  const stops = [
    watchKernel(model, model.get("_id"), () => bench.disconnect()),
    ...(hasCell ? [cells.watch(kernel, run.id, () => bench.tell())] : []),
  ];
  bench.arrived(); // Python may have changed the state since the cell was run
  return () => {
    bench.disconnect();
    for (const stop of stops) stop();
  };
}

export default { render };
