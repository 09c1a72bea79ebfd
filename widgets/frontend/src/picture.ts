// Pictures that irkit has drawn as SVG: showing, saving, and for graphs zoom, pan and selection.
import { button, enable, fill, h, hit, mark } from "./dom";
import { download } from "./files";
import type { Line, LineListeners } from "./listing";
import type { SliceView } from "./messages";

/** Ids are made unique, since a page may hold the same picture twice. */
export function svgElement(text: string) {
  const prefix = `ir${Math.random().toString(36).slice(2)}-`;
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  if (!(svg instanceof SVGSVGElement)) throw new Error(`not a picture: ${svg.textContent}`);
  for (const each of svg.querySelectorAll("[id]")) each.id = prefix + each.id;
  for (const each of svg.querySelectorAll('[fill^="url(#"]')) {
    each.setAttribute("fill", (each.getAttribute("fill") ?? "").replace("#", `#${prefix}`));
  }
  return svg;
}

export function saveButton(name: string, text: () => string) {
  const save = () => download(`${name}.svg`, text(), "image/svg+xml");
  return button("Save SVG", save, ".link", { "aria-label": `Save the ${name} as SVG` });
}

const NATURAL = 4 / 3; // pixels to a point
const SMALLEST_FIT = 0.8; // a graph that needs less scrolls instead

/** A node or an edge. An edge leads from `line` to `to`. */
interface Part {
  el: SVGElement;
  line: Line;
  to: Line;
  depth: number;
}

/** The graph of a slice. Its nodes are known by their lines, as the rows of a listing are. */
export function graph({ onPick, onPoint }: Required<LineListeners>) {
  const box = h("div.graph", { tabindex: 0, role: "group", "aria-label": "Graph" });
  const legend = h("div.legend");
  let view: SliceView | null = null;
  let svg: SVGSVGElement | null = null;
  let nodes: Part[] = [];
  let edges: Part[] = [];
  let scale: number | null = null;
  let drag: { x: number; y: number; left: number; top: number; moved?: boolean } | null = null;

  function size() {
    if (!svg || !box.clientWidth) return;
    const { width, height } = svg.viewBox.baseVal;
    const fits = Math.min((box.clientWidth - 12) / width, (box.clientHeight - 12) / height);
    const now = scale ?? Math.max(SMALLEST_FIT, Math.min(NATURAL, fits));
    Object.assign(svg.style, { width: `${width * now}px`, height: `${height * now}px` });
  }

  function zoom(by: number) {
    if (!svg) return;
    const before = svg.getBoundingClientRect().width / svg.viewBox.baseVal.width;
    scale = Math.max(0.1, Math.min(6, before * by));
    const [x, y] = [box.scrollLeft + box.clientWidth / 2, box.scrollTop + box.clientHeight / 2];
    size();
    box.scrollTo(
      (x * scale) / before - box.clientWidth / 2,
      (y * scale) / before - box.clientHeight / 2,
    );
  }

  function fit() {
    if (!svg) return;
    const { width, height } = svg.viewBox.baseVal;
    scale = Math.min(NATURAL, (box.offsetWidth - 14) / width, (box.offsetHeight - 14) / height);
    size();
  }

  const lineAt = (event: Event) =>
    nodes.find((node) => node.el === hit(event, "g.node"))?.line ?? null;
  new ResizeObserver(size).observe(box);
  box.addEventListener("pointerover", (event) => onPoint(lineAt(event)));
  box.addEventListener("pointerleave", () => {
    drag = null;
    onPoint(null);
  });
  box.addEventListener("pointerdown", (event) => {
    if (event.target === box && event.offsetX > box.clientWidth) return; // on the scroll bar
    drag = { x: event.clientX, y: event.clientY, left: box.scrollLeft, top: box.scrollTop };
  });
  box.addEventListener("pointermove", (event) => {
    if (!drag || !event.buttons) return;
    const [x, y] = [event.clientX - drag.x, event.clientY - drag.y];
    drag.moved ||= Math.hypot(x, y) > 4;
    box.scrollTo(drag.left - x, drag.top - y);
  });
  box.addEventListener("click", (event) => {
    const line = lineAt(event);
    if (line && !drag?.moved) onPick(line);
  });
  box.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls, as everywhere else
      event.preventDefault();
      zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15);
    },
    { passive: false },
  );

  /** Graphviz names each node and edge in a title, which a browser would show as a tooltip. */
  function named(kind: "node" | "edge"): Part[] {
    return [...(svg?.querySelectorAll<SVGElement>(`g.${kind}`) ?? [])].map((el) => {
      const title = el.querySelector("title");
      title?.remove();
      // A node is named by its member's number; a shared constant's also by its user's.
      const ends = (title?.textContent ?? "")
        .split(/->|_/)
        .map((end) => view?.members[Number(end)]);
      const depth = Math.max(...ends.map((end) => end?.[2] ?? 0));
      return { el, line: ends[0]?.[0] ?? null, to: ends.at(-1)?.[0] ?? null, depth };
    });
  }

  /** The picture as it has grown on screen: what has not joined yet is left out. */
  function grown() {
    const copy = svgElement(view?.svg ?? "");
    const parts = [...nodes, ...edges];
    const copies = [...copy.querySelectorAll("g.node"), ...copy.querySelectorAll("g.edge")];
    for (const [i, each] of copies.entries()) {
      if (parts[i]?.el.classList.contains("ir-later")) each.remove();
    }
    return new XMLSerializer().serializeToString(copy);
  }

  const save = saveButton("graph", grown);
  enable(save, false);

  return {
    el: h("div", {}, box, legend),
    tools: [
      button("−", () => zoom(1 / 1.25), ".tool", { "aria-label": "Zoom out" }),
      button("+", () => zoom(1.25), ".tool", { "aria-label": "Zoom in" }),
      button("Fit", fit, ".link"),
      save,
    ],
    set(given: SliceView | null) {
      view = given;
      scale = null;
      enable(save, given !== null);
      svg = given && svgElement(given.svg);
      svg?.querySelector("g.graph > title")?.remove();
      nodes = named("node");
      edges = named("edge");
      for (const node of nodes) node.el.dataset.line = String(node.line ?? "");
      fill(box, svg);
      fill(
        legend,
        view?.legend.map((entry) => h("span", {}, entry)),
      );
      size();
    },
    has: (line: number) => nodes.some((node) => node.line === line),
    light(name: string, lines: Line[]) {
      for (const node of nodes) mark(node.el, name, lines.includes(node.line));
    },
    path(lines: number[]) {
      const joins = (a: Line, b: Line) => lines.some((line, i) => line === a && lines[i + 1] === b);
      for (const { el, line, to } of edges) mark(el, "path", joins(line, to) || joins(to, line));
      this.light("path", lines);
    },
    grow(depth: number) {
      for (const each of [...nodes, ...edges]) mark(each.el, "later", each.depth > depth);
    },
    show(line: Line) {
      const node = nodes.find((each) => each.line === line)?.el.getBoundingClientRect();
      const outer = box.getBoundingClientRect();
      if (!node) return;
      if (node.top < outer.top || node.bottom > outer.bottom)
        box.scrollTop += node.top - outer.top - outer.height / 2;
      if (node.left < outer.left || node.right > outer.right)
        box.scrollLeft += node.left - outer.left - outer.width / 3;
    },
  };
}
