// Lines of IR. Only the rows near the viewport exist, so a long module costs no more than a short one.
import { type Child, fill, h, hit, mark } from "./dom";
import type { Subject } from "./messages";

export const ROW = 19; // pixels, as in the style sheet
const WINDOW = 150;
const LONGEST = 2000;
const TOKEN =
  /(\/\/.*)|("(?:\\.|[^"\\])*")|(%[\w$.-]+(?:#\d+)?)|((?<![\w#!@.])[a-z_]+\.[a-z_][\w.]*)/g;

export function highlighted(line: string) {
  const text = line.length > LONGEST ? `${line.slice(0, LONGEST)}…` : line;
  const parts: Child[] = [];
  let end = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = match[1] ? "comment" : match[2] ? "string" : match[3] ? "value" : "op";
    parts.push(text.slice(end, match.index), h(`span.${kind}`, {}, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

/** A row of the kind "label" speaks of the row above. `whole` is the line that `text` shortens. */
export interface Row {
  line: number;
  text: string;
  whole?: string;
  symbol?: string;
  kind?: string;
  tag?: string;
}

/** A line, or none: a step or a node need not have one, and the pointer may be elsewhere. */
export type Line = number | null | undefined;

export interface LineListeners {
  /** Told of a click or of Enter, and of the value's name if one was hit. */
  onPick?(line: number, value?: string): void;
  onPoint?(line: Line): void;
}

export function listing(label: string, { onPick, onPoint }: LineListeners = {}) {
  const inner = h("div.rows");
  const el = h("div.listing", { tabindex: 0, role: "group", "aria-label": label }, inner);
  let rows: Row[] = [];
  let drawn: HTMLElement[] = [];
  let first = 0;
  let cursor = -1;
  const lit = new Map<string, Set<Line>>();

  function paint() {
    drawn.forEach((element, i) => {
      for (const [name, lines] of lit) mark(element, name, lines.has(rows[first + i]?.line));
      mark(element, "cursor", first + i === cursor);
    });
  }

  function draw() {
    first = Math.max(
      0,
      Math.min(Math.floor(el.scrollTop / ROW) - WINDOW / 3, rows.length - WINDOW),
    );
    drawn = rows
      .slice(first, first + WINDOW)
      .map((row) =>
        h(
          row.kind ? `div.row.${row.kind}` : "div.row",
          { "data-line": row.line, title: row.whole?.trim().slice(0, LONGEST) },
          h(
            "span.gutter",
            {},
            h("span.number", {}, row.kind === "label" ? "" : row.line),
            h("b", {}, row.symbol),
          ),
          h("span.text", {}, row.kind === "label" ? row.text : highlighted(row.text)),
          row.tag && h("span.tag", {}, row.tag),
        ),
      );
    inner.style.padding = `${first * ROW}px 0 ${(rows.length - first - drawn.length) * ROW}px`;
    fill(inner, drawn);
    paint();
  }

  function follow() {
    const top = el.scrollTop / ROW;
    const near = top >= first && top + el.clientHeight / ROW <= first + WINDOW;
    if (!near) draw();
  }

  function showRow(index: number, always = false) {
    const y = index * ROW;
    if (
      index >= 0 &&
      (always || y < el.scrollTop || y + 3 * ROW > el.scrollTop + el.clientHeight)
    ) {
      el.scrollTop = ROW * Math.round(index - el.clientHeight / ROW / 2);
      follow();
    }
  }

  const lineAt = (event: Event) => Number(hit(event, ".ir-row")?.dataset.line) || null;
  el.addEventListener("scroll", follow);
  el.addEventListener("pointerover", (event) => onPoint?.(lineAt(event)));
  el.addEventListener("pointerleave", () => onPoint?.(null));
  el.addEventListener("click", (event) => {
    const line = lineAt(event);
    if (!line || !getSelection()?.isCollapsed) return;
    cursor = rows.findIndex((row) => row.line === line);
    onPick?.(line, hit(event, ".ir-value")?.textContent);
  });
  el.addEventListener("keydown", (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const row = rows[cursor];
    if (event.key === "a" && (event.ctrlKey || event.metaKey)) {
      getSelection()?.selectAllChildren(el);
    } else if (by && rows.length) {
      const from = cursor < 0 ? Math.ceil(el.scrollTop / ROW) - by : cursor;
      cursor = Math.max(0, Math.min(rows.length - 1, from + by));
      showRow(cursor);
      paint();
      onPoint?.(rows[cursor]?.line);
    } else if (event.key === "Enter" && row) {
      onPick?.(row.line, drawn[cursor - first]?.querySelector(".ir-value")?.textContent);
    } else return;
    event.preventDefault();
  });

  el.addEventListener("copy", (event) => {
    const selection = getSelection();
    if (!selection?.rangeCount) return;
    const isAll = selection.containsNode(inner);
    const inSight = (_: Row, i: number) => {
      const text = drawn[i - first]?.querySelector(".ir-text");
      return text && selection.containsNode(text, true);
    };
    const taken = (isAll ? rows : rows.filter(inSight)).filter((row) => row.kind !== "label");
    if (taken.length < 2 && !selection.toString().includes("…")) return;
    // What is shortened or marked on screen is copied as it was written.
    const text = taken.map((row) => `${row.whole ?? row.text}\n`).join("");
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  });

  // A cell that is not on screen yet has no height to scroll in.
  let wanted: Line = null;
  const show = (line: Line, centred = false) => {
    wanted = el.clientHeight ? null : line;
    if (!wanted)
      showRow(
        rows.findIndex((row) => row.line === line),
        centred,
      );
  };
  new ResizeObserver(() => (wanted ? show(wanted, true) : follow())).observe(el);

  return {
    el,
    show,
    set(given: Row[]) {
      rows = given;
      el.style.setProperty("--digits", `${Math.max(2, String(rows.at(-1)?.line ?? 0).length)}ch`);
      draw();
    },
    /** Gives these lines, and no others, the class `name`. */
    light(name: string, lines: Line[]) {
      lit.set(name, new Set(lines));
      paint();
    },
  };
}

/** The user's text as rows, with long lines shortened unless `full`. */
export function sourceRows(subject: Subject, full = false): Row[] {
  return subject.text
    .replace(/\n$/, "")
    .split("\n")
    .map((text, i) => {
      const short = !full && subject.short[i + subject.first_line];
      return {
        line: i + subject.first_line,
        text: short || text,
        whole: short ? text : undefined,
      };
    });
}
