// Built from widgets/frontend by `make frontend`.

// src/dom.ts
function h(tag, attributes = {}, ...children) {
  const [name = "", ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.map((each) => `ir-${each}`));
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key.slice("on".length), value);
    else if (value === true) element.setAttribute(key, "");
    else if (value !== false && value != null) element.setAttribute(key, String(value));
  }
  fill(element, ...children);
  return element;
}
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (typeof child === "number") return [String(child)];
  return child ? [child] : [];
}
function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
}
function mark(element, name, on) {
  element.classList.toggle(`ir-${name}`, on);
}
function hit(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}
function button(label, action, kind = "", attributes = {}) {
  const element = h(`button${kind}`, { type: "button", ...attributes }, label);
  element.addEventListener("click", (event) => {
    if (element.ariaDisabled !== "true") action(event);
  });
  return element;
}
function actionButton(...[label, action, ...rest]) {
  return button(label, (event) => event.detail > 1 || action(event), ...rest);
}
function enable(element, on) {
  element.ariaDisabled = String(!on);
}
function options(select, pairs, value) {
  const isSame = pairs.length === select.length && pairs.every(([key, label], i) => {
    const old = select.options[i];
    return old?.value === String(key) && old.textContent === label;
  });
  if (!isSame) {
    fill(
      select,
      pairs.map(([key, label]) => h("option", { value: key }, label))
    );
  }
  if (value == null) select.selectedIndex = -1;
  else select.value = String(value);
}
function numbered(labels) {
  return [...labels.entries()];
}
function checkbox(label, action) {
  const input = h("input", { type: "checkbox" });
  input.addEventListener("change", () => action(input.checked));
  return { input, el: h("label.check", {}, input, label) };
}
function segments(label, pairs, action) {
  const buttons = pairs.map(([key, text]) => ({ key, el: button(text, () => press(key)) }));
  function set(pressed) {
    for (const { key, el } of buttons) el.ariaPressed = String(key === pressed);
  }
  function press(key) {
    set(key);
    action(key);
  }
  set(buttons[0]?.key);
  const group = { role: "group", "aria-label": label };
  return {
    set,
    el: h(
      "span.segments",
      group,
      buttons.map(({ el }) => el)
    )
  };
}
function prose(text) {
  return text.split(/`([^`]*)`/).map((part, i) => i % 2 ? h("code", {}, part) : part);
}
function caption(title, ...asides) {
  return h("div.caption", {}, h("b", {}, title), h("span.asides", {}, asides));
}
function heading() {
  const title = h("div.title", { role: "heading", "aria-level": 2 });
  const detail = h("div.detail");
  return {
    el: h("div.heading", { "aria-live": "polite" }, title, detail),
    set(first, second) {
      fill(title, first);
      fill(detail, prose(second));
    }
  };
}
function plural(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
function reveal(box, element) {
  const [outer, inner] = [box.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    box.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  }
}
function newest(work) {
  let running = null;
  let waiting = null;
  async function drain() {
    try {
      while (waiting) {
        const now = waiting;
        waiting = null;
        await work(...now);
      }
    } finally {
      running = null;
    }
  }
  return (...given) => {
    waiting = given;
    running ??= drain();
    return running;
  };
}

// src/listing.ts
var ROW = 19;
var WINDOW = 150;
var LONGEST = 2e3;
var TOKEN = /(\/\/.*)|("(?:\\.|[^"\\])*")|(%[\w$.-]+(?:#\d+)?)|((?<![\w#!@.])[a-z_]+\.[a-z_][\w.]*)/g;
function highlighted(line) {
  const text = line.length > LONGEST ? `${line.slice(0, LONGEST)}\u2026` : line;
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = match[1] ? "comment" : match[2] ? "string" : match[3] ? "value" : "op";
    parts.push(text.slice(end, match.index), h(`span.${kind}`, {}, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}
function listing(label, { onPick, onPoint } = {}) {
  const inner = h("div.rows");
  const el = h("div.listing", { tabindex: 0, role: "group", "aria-label": label }, inner);
  let rows = [];
  let drawn = [];
  let first = 0;
  let cursor = -1;
  const lit = /* @__PURE__ */ new Map();
  function paint() {
    drawn.forEach((element, i) => {
      for (const [name, lines] of lit) mark(element, name, lines.has(rows[first + i]?.line));
      mark(element, "cursor", first + i === cursor);
    });
  }
  function draw() {
    first = Math.max(
      0,
      Math.min(Math.floor(el.scrollTop / ROW) - WINDOW / 3, rows.length - WINDOW)
    );
    drawn = rows.slice(first, first + WINDOW).map(
      (row) => h(
        row.kind ? `div.row.${row.kind}` : "div.row",
        { "data-line": row.line, title: row.whole?.trim().slice(0, LONGEST) },
        h(
          "span.gutter",
          {},
          h("span.number", {}, row.kind === "label" ? "" : row.line),
          h("b", {}, row.symbol)
        ),
        h("span.text", {}, row.kind === "label" ? row.text : highlighted(row.text)),
        row.tag && h("span.tag", {}, row.tag)
      )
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
  function showRow(index, always = false) {
    const y = index * ROW;
    if (index >= 0 && (always || y < el.scrollTop || y + 3 * ROW > el.scrollTop + el.clientHeight)) {
      el.scrollTop = ROW * Math.round(index - el.clientHeight / ROW / 2);
      follow();
    }
  }
  const lineAt = (event) => Number(hit(event, ".ir-row")?.dataset.line) || null;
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
    const inSight = (_, i) => {
      const text2 = drawn[i - first]?.querySelector(".ir-text");
      return text2 && selection.containsNode(text2, true);
    };
    const taken = (isAll ? rows : rows.filter(inSight)).filter((row) => row.kind !== "label");
    if (taken.length < 2 && !selection.toString().includes("\u2026")) return;
    const text = taken.map((row) => `${row.whole ?? row.text}
`).join("");
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  });
  let wanted = null;
  const show = (line, centred = false) => {
    wanted = el.clientHeight ? null : line;
    if (!wanted)
      showRow(
        rows.findIndex((row) => row.line === line),
        centred
      );
  };
  new ResizeObserver(() => wanted ? show(wanted, true) : follow()).observe(el);
  return {
    el,
    show,
    set(given) {
      rows = given;
      el.style.setProperty("--digits", `${Math.max(2, String(rows.at(-1)?.line ?? 0).length)}ch`);
      draw();
    },
    /** Gives these lines, and no others, the class `name`. */
    light(name, lines) {
      lit.set(name, new Set(lines));
      paint();
    }
  };
}
function sourceRows(subject, full = false) {
  return subject.text.replace(/\n$/, "").split("\n").map((text, i) => {
    const short = !full && subject.short[i + subject.first_line];
    return {
      line: i + subject.first_line,
      text: short || text,
      whole: short ? text : void 0
    };
  });
}

// src/editor.ts
function editor(bench) {
  const area = h("textarea", { "aria-label": "MLIR source", spellcheck: "false", wrap: "off" });
  const numbers = h("pre.numbers", { "aria-hidden": "true" });
  const problem = h("div.problem", { role: "alert" });
  let text = null;
  let error;
  let numbered2 = "";
  function number() {
    const [first, total] = [bench.subject.first_line, area.value.split("\n").length];
    if (numbered2 === `${first} ${total} ${error?.line}`) return;
    numbered2 = `${first} ${total} ${error?.line}`;
    const lines = Array.from({ length: total }, (_, i) => `${first + i}
`);
    const at = error?.line ? error.line - first : total;
    fill(numbers, lines.slice(0, at).join(""), h("b", {}, lines[at]), lines.slice(at + 1).join(""));
    numbers.scrollTop = area.scrollTop;
  }
  function goTo(line, column = 1) {
    const above = line - bench.subject.first_line;
    const start = area.value.split("\n", above).reduce((sum, each) => sum + each.length + 1, 0);
    area.setSelectionRange(start + column - 1, start + column - 1);
    area.focus({ preventScroll: true });
    area.scrollTop = (above - 5) * ROW;
  }
  function describe({ line, column, message, help }) {
    return [
      line !== null && [
        button(`Line ${line}:${column}`, () => goTo(line, column ?? 1), ".link"),
        " "
      ],
      h("b", {}, prose(message)),
      help && [" Help: ", prose(help)]
    ];
  }
  area.addEventListener("scroll", () => {
    numbers.scrollTop = area.scrollTop;
  });
  area.addEventListener("input", () => {
    text = area.value;
    bench.type(text);
  });
  area.addEventListener("blur", ({ relatedTarget }) => {
    if (!area.closest(".irkit")?.contains(relatedTarget)) bench.flush();
  });
  bench.watch(() => {
    if (text !== bench.text) {
      const { selectionStart, scrollTop } = area;
      text = bench.text;
      area.value = text;
      area.setSelectionRange(selectionStart, selectionStart);
      area.scrollTop = scrollTop;
    }
    if (error !== bench.status.error) {
      error = bench.status.error;
      mark(problem, "warning", error !== null);
      fill(problem, error ? describe(error) : "The verdict follows as you type.");
    }
    number();
  });
  return { el: h("div.editor", { hidden: true }, problem, numbers, area), goTo };
}

// src/diff.ts
var KEPT = { kind: "kept", tag: "span", sign: "" };
var CHANGES = {
  "+": { kind: "added", tag: "ins", sign: "+" },
  "-": { kind: "removed", tag: "del", sign: "\u2212" }
};
function diffLine(row) {
  if (!row) return h("div.change");
  if (row.sign === "@") return h("div.change.kept", {}, h("span", {}, "\u22EE"));
  const { kind, tag, sign } = CHANGES[row.sign] ?? KEPT;
  const parts = row.parts.map(
    ([text, differs]) => differs ? h(tag, {}, text) : highlighted(text)
  );
  return h(`div.change.${kind}`, {}, h("span", {}, sign), h("span", {}, parts));
}
function sideBySide(rows) {
  const pairs = [];
  let removed = [];
  let added = [];
  for (const row of [...rows, null]) {
    if (row?.sign === "-") removed.push(row);
    else if (row?.sign === "+") added.push(row);
    else {
      for (let i = 0; i < Math.max(removed.length, added.length); i++) {
        pairs.push([removed[i], added[i]]);
      }
      [removed, added] = [[], []];
      if (row) pairs.push([row, row]);
    }
  }
  return pairs.map((pair) => h("div.pair", {}, pair.map(diffLine)));
}
function drawDiff(box, diff, split = false) {
  fill(
    box,
    split ? sideBySide(diff.rows) : diff.rows.map(diffLine),
    !diff.rows.length && h("div.empty", {}, "This step changes nothing in the text."),
    diff.cut > 0 && h("div.empty", {}, `${plural(diff.cut, "more line")} are left out.`)
  );
  box.scrollTop = 0;
}

// src/fix.ts
function fixButton(bench, label, number) {
  const fix = (event) => {
    event.stopPropagation();
    bench.act("fix", { number, allow: [], warps: null }, number !== null);
  };
  return actionButton(label, fix, ".fix-button");
}
function numberField(label, value) {
  const input = h("input", { type: "number", min: 1, value, required: true });
  return { input, el: h("label", {}, `${label} `, input) };
}
function fixPanel(bench) {
  const el = h("div.fix", { role: "region", "aria-label": "The last fix", tabindex: -1 });
  let shown = "";
  function again(request) {
    bench.act("fix", { ...request, number: null, again: true }, true);
  }
  function offer(asked, name, condition, argument) {
    const field = argument ? numberField(`N, ${argument}:`, null) : null;
    const allow = () => {
      if (field && !field.input.reportValidity()) return;
      again({ ...asked, allow: [...asked.allow, field ? `${name}=${field.input.value}` : name] });
    };
    return h(
      "div.bar",
      {},
      field?.el,
      actionButton(`Allow ${name}`, allow),
      h("small", {}, prose(`if you accept that ${condition}`))
    );
  }
  function warpsBar(asked) {
    const { el: el2, input } = numberField("Warps in a block", asked.warps);
    const fix = () => input.reportValidity() && again({ ...asked, warps: input.valueAsNumber });
    return h("div.bar", {}, el2, actionButton("Fix again", fix));
  }
  function set(fix) {
    const before = shown;
    shown = JSON.stringify(fix);
    if (shown === before) return;
    const root = el.closest(".irkit");
    const hadFocus = el.contains(document.activeElement);
    el.hidden = !fix;
    if (!fix) {
      fill(el);
      if (hadFocus) root?.querySelector("[aria-selected=true]")?.focus();
      return;
    }
    const diff = h("div.diff", { tabindex: 0, "aria-label": "The change" });
    const [title, detail] = fix.headline;
    const undo = actionButton("Undo fix", () => bench.act("undo_fix", {}, true));
    fill(
      el,
      h("div.bar", {}, h("span", {}, h("b", {}, `${title}. `), prose(detail)), fix.diff && undo),
      fix.lines.map((line) => h("div", {}, prose(line))),
      fix.notes.map((note) => h("small", {}, prose(note))),
      fix.takes_warps && warpsBar(fix.asked),
      fix.offers.map((each) => offer(fix.asked, ...each)),
      fix.diff && diff
    );
    if (fix.diff) drawDiff(diff, fix.diff);
    if (hadFocus || document.activeElement?.matches(".ir-fix-button")) el.focus();
  }
  return { el, set };
}

// src/matmuls.ts
function stages({ way, stands_at, fate }) {
  return way.map((name, i) => {
    const look = i < stands_at ? "passed" : fate === "left-behind" ? "unreached" : "ahead";
    return i === stands_at ? h("li", { "aria-current": "step" }, name) : h(`li.${look}`, {}, name);
  });
}
function matmulRow(matmul, show) {
  return h(
    "div.matmul",
    { "data-fate": matmul.fate },
    h("b.fate", {}, `${matmul.symbol} ${matmul.fate}`),
    h(
      "div",
      {},
      button(matmul.where, show, ".link", { title: "Show its line and its slice" }),
      h("small", {}, ` ${matmul.description}`),
      matmul.ending && h("div", {}, h("small", {}, prose(matmul.ending)))
    ),
    h("ol.way", { "aria-label": "Its way to the instruction" }, stages(matmul))
  );
}

// src/files.ts
var CONFIRMED = 1500;
function download(name, text, type = "text/plain") {
  const href = URL.createObjectURL(new Blob([text], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 6e4);
}
function stemOf(name) {
  const last = name.split(/[\\/]/).at(-1) ?? "";
  return last.replace(/\.\w+$/, "").replace(/[^\w.-]+/g, "") || "kernel";
}
function copy(text) {
  const put = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
    event.stopPropagation();
  };
  window.addEventListener("copy", put, true);
  const done = document.execCommand("copy");
  window.removeEventListener("copy", put, true);
  return done;
}
function takeButtons(what, name, text, kind = "") {
  const copier = button(
    "Copy",
    async () => {
      const now = await text();
      if (now === null) return;
      fill(copier, copy(now) ? "Copied" : "Not copied");
      setTimeout(() => fill(copier, "Copy"), CONFIRMED);
    },
    kind,
    { "aria-label": `Copy ${what}` }
  );
  const save = async () => {
    const now = await text();
    if (now !== null) download(`${name()}.mlir`, now);
  };
  return [copier, button("Download", save, kind, { "aria-label": `Download ${what}` })];
}

// src/picture.ts
function svgElement(text) {
  const prefix = `ir${Math.random().toString(36).slice(2)}-`;
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  if (!(svg instanceof SVGSVGElement)) throw new Error(`not a picture: ${svg.textContent}`);
  for (const each of svg.querySelectorAll("[id]")) each.id = prefix + each.id;
  for (const each of svg.querySelectorAll('[fill^="url(#"]')) {
    each.setAttribute("fill", (each.getAttribute("fill") ?? "").replace("#", `#${prefix}`));
  }
  return svg;
}
function saveButton(name, text) {
  const save = () => download(`${name}.svg`, text(), "image/svg+xml");
  return button("Save SVG", save, ".link", { "aria-label": `Save the ${name} as SVG` });
}
var NATURAL = 4 / 3;
var SMALLEST_FIT = 0.8;
function graph({ onPick, onPoint }) {
  const box = h("div.graph", { tabindex: 0, role: "group", "aria-label": "Graph" });
  const legend = h("div.legend");
  let view = null;
  let svg = null;
  let nodes = [];
  let edges = [];
  let scale = null;
  let drag = null;
  function size() {
    if (!svg || !box.clientWidth) return;
    const { width, height } = svg.viewBox.baseVal;
    const fits = Math.min((box.clientWidth - 12) / width, (box.clientHeight - 12) / height);
    const now = scale ?? Math.max(SMALLEST_FIT, Math.min(NATURAL, fits));
    Object.assign(svg.style, { width: `${width * now}px`, height: `${height * now}px` });
  }
  function zoom(by) {
    if (!svg) return;
    const before = svg.getBoundingClientRect().width / svg.viewBox.baseVal.width;
    scale = Math.max(0.1, Math.min(6, before * by));
    const [x, y] = [box.scrollLeft + box.clientWidth / 2, box.scrollTop + box.clientHeight / 2];
    size();
    box.scrollTo(
      x * scale / before - box.clientWidth / 2,
      y * scale / before - box.clientHeight / 2
    );
  }
  function fit() {
    if (!svg) return;
    const { width, height } = svg.viewBox.baseVal;
    scale = Math.min(NATURAL, (box.offsetWidth - 14) / width, (box.offsetHeight - 14) / height);
    size();
  }
  const lineAt = (event) => nodes.find((node) => node.el === hit(event, "g.node"))?.line ?? null;
  new ResizeObserver(size).observe(box);
  box.addEventListener("pointerover", (event) => onPoint(lineAt(event)));
  box.addEventListener("pointerleave", () => {
    drag = null;
    onPoint(null);
  });
  box.addEventListener("pointerdown", (event) => {
    if (event.target === box && event.offsetX > box.clientWidth) return;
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
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15);
    },
    { passive: false }
  );
  function named(kind) {
    return [...svg?.querySelectorAll(`g.${kind}`) ?? []].map((el) => {
      const title = el.querySelector("title");
      title?.remove();
      const ends = (title?.textContent ?? "").split(/->|_/).map((end) => view?.members[Number(end)]);
      const depth = Math.max(...ends.map((end) => end?.[2] ?? 0));
      return { el, line: ends[0]?.[0] ?? null, to: ends.at(-1)?.[0] ?? null, depth };
    });
  }
  function grown() {
    const copy2 = svgElement(view?.svg ?? "");
    const parts = [...nodes, ...edges];
    const copies = [...copy2.querySelectorAll("g.node"), ...copy2.querySelectorAll("g.edge")];
    for (const [i, each] of copies.entries()) {
      if (parts[i]?.el.classList.contains("ir-later")) each.remove();
    }
    return new XMLSerializer().serializeToString(copy2);
  }
  const save = saveButton("graph", grown);
  enable(save, false);
  return {
    el: h("div", {}, box, legend),
    tools: [
      button("\u2212", () => zoom(1 / 1.25), ".tool", { "aria-label": "Zoom out" }),
      button("+", () => zoom(1.25), ".tool", { "aria-label": "Zoom in" }),
      button("Fit", fit, ".link"),
      save
    ],
    set(given) {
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
        view?.legend.map((entry) => h("span", {}, entry))
      );
      size();
    },
    has: (line) => nodes.some((node) => node.line === line),
    light(name, lines) {
      for (const node of nodes) mark(node.el, name, lines.includes(node.line));
    },
    path(lines) {
      const joins = (a, b) => lines.some((line, i) => line === a && lines[i + 1] === b);
      for (const { el, line, to } of edges) mark(el, "path", joins(line, to) || joins(to, line));
      this.light("path", lines);
    },
    grow(depth) {
      for (const each of [...nodes, ...edges]) mark(each.el, "later", each.depth > depth);
    },
    show(line) {
      const node = nodes.find((each) => each.line === line)?.el.getBoundingClientRect();
      const outer = box.getBoundingClientRect();
      if (!node) return;
      if (node.top < outer.top || node.bottom > outer.bottom)
        box.scrollTop += node.top - outer.top - outer.height / 2;
      if (node.left < outer.left || node.right > outer.right)
        box.scrollLeft += node.left - outer.left - outer.width / 3;
    }
  };
}

// src/recipe.ts
function recipePanel(bench) {
  const el = h("div.recipe", { role: "region", "aria-label": "Recipe" });
  const [note, found] = [h("small", { role: "status" }), h("div")];
  const find = actionButton("Find a recipe", search);
  let generation = 0;
  async function search() {
    const asked = generation;
    enable(find, false);
    fill(note, "Trying steps on your mlir-opt. This takes some seconds.");
    const recipe = await bench.ask("recipe", {});
    if (asked !== generation) return;
    reset();
    if (!recipe) return;
    const timeline = h("div.recipe-steps", {
      tabindex: 0,
      "aria-label": "The steps of the recipe"
    });
    timeline.innerHTML = recipe.html;
    const files = Object.entries(recipe.files).map(
      ([name, text]) => button(name, () => download(name, text), ".link", { "aria-label": `Download ${name}` })
    );
    const close = button("Close the recipe", reset, ".link");
    fill(found, timeline, h("div.bar", {}, files.length > 0 && "Download", files, close));
  }
  function reset() {
    enable(find, true);
    fill(note, "The upstream steps from here to the instruction, with a script to keep.");
    fill(found);
  }
  function set(command) {
    generation++;
    el.hidden = !command;
    reset();
    if (bench.live) fill(el, h("div.bar", {}, find, note), found);
    else fill(el, h("small", {}, "For the steps to the instruction, run ", h("code", {}, command)));
  }
  return { el, set };
}

// src/explain.ts
function whyFold({ rule, why, hint }) {
  return h(
    "details",
    {},
    h("summary", {}, "Why this rule?"),
    h("div.help", {}, h("b", {}, "Rule "), prose(rule)),
    h("div.help", {}, h("b", {}, "Why "), prose(why)),
    h("small", {}, prose(hint))
  );
}
function commandFold(summary, command) {
  return h(
    "details.command",
    {},
    h("summary", {}, summary),
    h("code", {}, command),
    /\bFILE\b/.test(command) && h("div", {}, h("small", {}, "FILE is the file that Download gives."))
  );
}
function findingCard(finding, select, fix) {
  const place = `line ${finding.line}:${finding.column}`;
  return h(
    `div.finding.${finding.kind}`,
    { onclick: select },
    h(
      "div",
      {},
      h("b.kind", {}, `${finding.symbol} ${capitalized(finding.kind)}`),
      h(
        "div",
        {},
        button(place, () => {
        }, ".link"),
        finding.backend && h("small", {}, ` \xB7 ${finding.backend}`)
      ),
      h("code", {}, finding.code),
      fix && h("div", {}, fix)
    ),
    h(
      "div",
      {},
      h("b", {}, prose(finding.message)),
      finding.related.map((each) => h("small", {}, `Line ${each.line}: ${each.label}`)),
      finding.path_text && h("small", {}, `Path from the root: ${finding.path_text}`),
      finding.origin && h("small", {}, finding.origin),
      finding.since && h("small", {}, finding.since),
      h("div.help", {}, h("b", {}, "Help "), prose(finding.help)),
      finding.command && commandFold("The command that shows it", finding.command),
      finding.page && whyFold(finding.page)
    )
  );
}
function explainTab(bench) {
  let subject = bench.subject;
  let chain = null;
  let drawn = null;
  let findings = [];
  let cards = [];
  let selected = null;
  const source = listing("Source", { onPoint: point, onPick: pickLine });
  const picture = graph({ onPoint: point, onPick: pickLine });
  const edit = editor(bench);
  const head = heading();
  const build = h("div");
  const [fixed, fixAll] = [fixPanel(bench), fixButton(bench, "Fix all", null)];
  const full = checkbox("Full lines", drawSource);
  const notes = checkbox("Show notes: why other patterns declined", () => {
    drawFindings();
    drawSource();
  });
  const fold = checkbox("Fold extensions first", (on) => bench.choose({ fold_ext: on }));
  const toggle = button("Edit", () => editing(Boolean(edit.el.hidden)), ".link");
  const chains = h("select", { "aria-label": "Chain", onchange: () => load(Number(chains.value)) });
  const shown = h("span");
  const right = h("div", {}, caption(shown, picture.tools), picture.el);
  const [list, opinion, more] = [h("div.findings"), h("div.opinion"), h("small")];
  const recipe = recipePanel(bench);
  const matmuls = h("div.matmuls");
  const columns = h(
    "div.columns",
    {},
    h("div", {}, caption("Source", full.el, toggle), source.el, edit.el),
    right
  );
  toggle.hidden = !bench.live;
  fold.input.disabled = !bench.live;
  bench.watch(() => {
    fold.input.checked = Boolean(bench.picked.fold_ext);
  });
  function point(line) {
    for (const view of [source, picture]) view.light("hot", [line]);
  }
  function showEditor(on) {
    edit.el.hidden = !on;
    source.el.hidden = on;
    full.el.hidden = on;
    fill(toggle, on ? "Done" : "Edit");
  }
  function editing(on) {
    showEditor(on);
    const line = bench.status.error?.line ?? selected?.line ?? findings[0]?.line;
    if (on) edit.goTo(line ?? subject.first_line);
  }
  function drawSource() {
    const at = Map.groupBy(
      findings.filter((finding) => !finding.aside),
      (finding) => finding.line
    );
    const rows = sourceRows(subject, full.input.checked).flatMap((row) => {
      const here = at.get(row.line) ?? [];
      const [first] = here;
      if (!first) return [row];
      const indent = row.text.slice(0, row.text.search(/\S|$/));
      const labels = new Set(here.map((each) => `${indent}${each.kind}: ${each.label}`));
      return [
        { ...row, symbol: first.symbol, kind: first.kind === "note" ? "" : "bad" },
        ...[...labels].map((label) => ({
          line: row.line,
          text: label.replaceAll("`", ""),
          kind: "label"
        }))
      ];
    });
    source.set(rows);
  }
  function drawFindings() {
    findings = [...subject.findings, ...notes.input.checked ? subject.notes : []];
    const canFix = (number) => bench.live && subject.fixable.includes(number);
    cards = findings.map(
      (finding, number) => findingCard(
        finding,
        (event) => {
          select(finding);
          if (hit(event, ".ir-link")) source.el.scrollIntoView({ block: "nearest" });
        },
        canFix(number) && fixButton(bench, "Apply fix", number)
      )
    );
    fixAll.hidden = !findings.some((finding, number) => canFix(number) && !finding.aside);
    const asides = findings.filter((finding) => finding.aside);
    const later = [...Map.groupBy(asides, (finding) => finding.backend)].map(
      ([backend, own]) => h(
        "details.asides-of",
        {},
        h(
          "summary",
          {},
          `If you go on to ${backend}: `,
          prose(
            own.slice(0, 3).map((each) => `line ${each.line}, ${each.label}`).join("; ")
          )
        ),
        own.map((finding) => cards[findings.indexOf(finding)])
      )
    );
    fill(
      list,
      cards.filter((_, i) => !findings[i]?.aside),
      later
    );
  }
  function drawChain(view) {
    chain = view;
    fill(shown, view?.title.startsWith("Chain") ? "Chain" : "Slice");
    picture.set(view);
    source.light("member", view?.members.map(([line]) => line) ?? []);
  }
  const load = newest(async (number, around) => {
    const view = await bench.ask("chain", { number, around });
    if (!view) return;
    chains.value = String(number);
    drawChain(view);
    if (!around) source.show(view.members[0]?.[0]);
    light();
  });
  function light() {
    const [lines, path] = [selected ? [selected.line] : [], selected?.path ?? []];
    for (const [i, card] of cards.entries()) mark(card, "selected", findings[i] === selected);
    source.light("selected", lines);
    source.light("path", path);
    picture.light("selected", lines);
    picture.path(path);
    if (!selected) return;
    source.show(selected.line);
    picture.show(selected.line);
  }
  function select(finding) {
    selected = finding;
    light();
    const number = finding.chain ?? Number(chains.value);
    const isFoldedAway = bench.live && chain?.folded && !picture.has(finding.line);
    if (chain && (number !== Number(chains.value) || isFoldedAway)) {
      load(number, isFoldedAway ? finding.line : void 0);
    }
  }
  function pickLine(line) {
    select(findings.find((finding) => finding.line === line) ?? { line });
    const card = cards.find((_, i) => findings[i] === selected);
    if (card) reveal(list, card);
  }
  return {
    el: h(
      "div",
      {},
      head.el,
      matmuls,
      recipe.el,
      build,
      opinion,
      fixed.el,
      h("div.bar", {}, fixAll, chains, fold.el),
      columns,
      list,
      h("div.bar.foot", {}, more, notes.el)
    ),
    refresh() {
      fixed.set(bench.live ? bench.status.fix : null);
      if (bench.live && bench.status.error) showEditor(true);
      enable(toggle, !bench.status.error);
      if (drawn === bench.subject) return;
      drawn = subject = bench.subject;
      selected = null;
      head.set(...subject.headline);
      fill(
        matmuls,
        subject.matmuls.map(
          (each) => matmulRow(each, () => select({ line: each.line, chain: each.chain }))
        ),
        subject.more_matmuls && h("small", {}, subject.more_matmuls)
      );
      recipe.set(subject.recipe);
      fill(build, subject.command && commandFold("The command that builds it", subject.command));
      options(chains, subject.chains, subject.chains[0]?.[0]);
      chains.hidden = subject.chains.length < 2;
      right.hidden = !subject.first_chain;
      fold.el.hidden = subject.fold_ext === null || !/arith\.ext/.test(subject.text);
      notes.el.hidden = !subject.notes.length;
      fill(more, subject.more);
      fill(
        opinion,
        [subject.taken, ...subject.opinion].filter(Boolean).map((text) => h("div", {}, prose(text)))
      );
      drawFindings();
      drawSource();
      drawChain(subject.first_chain);
      light();
      const line = findings[0]?.line ?? chain?.members[0]?.[0];
      if (!line) return;
      source.show(line, true);
      picture.show(line);
    }
  };
}

// src/bench.ts
function failed(answer) {
  return "error" in answer;
}

// src/run.ts
var SYMBOLS = { equal: "\u2713", differs: "!", unchecked: "?" };
function heatMap(name, text) {
  const svg = svgElement(text);
  svg.classList.add("ir-unthemed");
  return h(
    "div.drawing",
    {},
    svg,
    saveButton(name, () => text)
  );
}
function runTab(bench) {
  let ran = "";
  let runs = [];
  let chosen = { run: 0 };
  function choose(choice) {
    chosen = choice;
    load();
  }
  function picker(label, pick) {
    const select = h("select", { "aria-label": label });
    select.addEventListener("change", () => pick(Number(select.value)));
    return { select, el: h("label", {}, `${label} `, select) };
  }
  const head = heading();
  const run = picker("Run of", (run2) => choose({ run: run2 }));
  const before = picker("Before", (before2) => choose({ run: chosen.run, before: before2 }));
  const after = picker("After", (after2) => choose({ ...chosen, after: after2 }));
  const time = h("input", { type: "range", min: 0, "aria-label": "Iteration" });
  const [facts, maps, notes, said] = [h("div"), h("div.beside.maps"), h("div"), h("output")];
  const title = h("span");
  const slider2 = h("label.slider", {}, "Iteration", time, said);
  const values = h(
    "div",
    { hidden: true },
    caption(title),
    h("div.bar", {}, run.el, before.el, after.el),
    slider2,
    notes,
    maps
  );
  time.addEventListener("input", () => choose({ ...chosen, time: Number(time.value) }));
  function drawValues(view) {
    const { times, time: now = 0, computed = 0 } = view;
    fill(title, `Values, on ${view.failed ? "the input that failed" : "one seeded input"}`);
    options(before.select, numbered(view.befores), view.before);
    options(after.select, numbered(view.afters), view.after);
    before.el.hidden = !view.befores.length;
    after.el.hidden = !view.afters.length;
    slider2.hidden = times < 2;
    time.max = String(times - 1);
    time.value = String(now);
    fill(
      said,
      h("b", {}, now + 1),
      ` of ${computed}`,
      computed > times && ` (first ${times} kept)`
    );
    fill(
      notes,
      view.inputs && h("small", {}, `With ${view.inputs}.`),
      view.relation && h("div.relation", {}, view.relation),
      view.faults.map((text) => h("div.warning", {}, prose(text))),
      !view.befores.length && h("div.empty", {}, "This run computes no vector."),
      view.afters.length > 0 && view.after === null && h("div.empty", {}, "No vector of the result comes from that line. Choose one under After.")
    );
    fill(
      maps,
      view.pictures.map((text, i) => heatMap(i ? "second heat map" : "heat map", text))
    );
  }
  const load = newest(async () => {
    const [name, vscale] = runs[chosen.run] ?? [null, 1];
    const view = await bench.tryAsk("heat", {
      function: name,
      vscale,
      before: chosen.before ?? null,
      after: chosen.after ?? null,
      time: chosen.time ?? 0
    });
    if (failed(view) && view.stale) return;
    values.hidden = failed(view);
    if (!failed(view)) drawValues(view);
  });
  return {
    el: h("div", {}, head.el, facts, values),
    followsSession: true,
    async refresh() {
      if (!runs.length)
        head.set("Running both sides\u2026", "The kernel runs on NumPy, before and after the lowering.");
      const view = await bench.ask("checked", {});
      if (!view) return;
      head.set(`${SYMBOLS[view.verdict]} ${view.headline[0]}`, view.headline[1]);
      fill(
        facts,
        view.facts.map(
          ([name, text2]) => h("div.help", {}, h("b", {}, `${capitalized(name)} `), prose(text2))
        ),
        view.difference && [
          caption(view.difference.name, "the first wrong element is outlined"),
          heatMap("difference", view.difference.svg)
        ]
      );
      runs = view.runs;
      const { text, target } = bench.subject;
      if (ran !== `${target} ${text}` || chosen.run >= runs.length) chosen = { run: 0 };
      ran = `${target} ${text}`;
      const scales = runs.some(([, vscale]) => vscale > 1);
      const labels = runs.map(([name, vscale]) => `@${name}${scales ? `, vscale ${vscale}` : ""}`);
      options(run.select, numbered(labels), chosen.run);
      run.el.hidden = runs.length < 2;
      await load();
    }
  };
}

// src/slice.ts
var MOST_MEMBERS = 200;
var NO_STARTS = { roots: [], defined: {} };
var DIRECTIONS = [
  ["backward", "Backward"],
  ["forward", "Forward"],
  ["both", "Both"],
  ["chain", "The pass's chain"]
];
var MEANINGS = {
  backward: "The ops that this value depends on.",
  forward: "The ops that depend on this value.",
  both: "The ops that this value depends on, and those that depend on it.",
  chain: "The ops that the pass converts together, or not at all."
};
function sliceTab(bench) {
  let starts = NO_STARTS;
  let text = null;
  let view = null;
  const { value, line } = bench.start;
  let start = value && line !== void 0 ? { value, line } : null;
  let direction = bench.start.direction ?? "chain";
  const source = listing("Source", { onPoint: point, onPick: pickInSource });
  const picture = graph({ onPoint: point, onPick: select });
  const head = heading();
  const roots = h("select", { "aria-label": "Root" });
  const directions = segments("Direction", DIRECTIONS, (key) => {
    direction = key;
    load();
  });
  const depth = h("input", {
    type: "range",
    min: 0,
    max: 0,
    "aria-label": "Search steps",
    oninput: grow
  });
  const said = h("output");
  const full = checkbox("Full lines", (on) => source.set(sourceRows(bench.subject, on)));
  const members = h("div.members");
  const hint = h("span");
  roots.addEventListener("change", () => {
    if (roots.value) start = choices()[Number(roots.value)] ?? start;
    const isRoot = Number(roots.value) < starts.roots.length;
    if (direction === "chain" && !isRoot) direction = "backward";
    load();
  });
  function choices() {
    const held = (starts.held ?? []).map(([value2, line2]) => ({
      value: value2,
      line: line2,
      label: `${value2}, line ${line2}`
    }));
    return [...starts.roots, ...held];
  }
  function point(line2) {
    for (const each of [source, picture]) each.light("hot", [line2]);
  }
  function light(line2, centred = false) {
    for (const each of [source, picture]) each.light("selected", [line2]);
    source.show(line2, centred);
    picture.show(line2);
  }
  function pickInSource(line2, value2) {
    if (!value2 || starts.held) return select(line2);
    const above = Object.keys(starts.defined).map(Number).filter((each) => each <= line2 + 1).reverse();
    const names = [line2, ...above].map((each) => starts.defined[each] ?? {});
    for (const name of [value2, `${value2}#0`]) {
      const found = names.find((each) => Object.hasOwn(each, name))?.[name];
      if (found === void 0) continue;
      start = { value: name, line: found };
      if (direction === "chain") direction = "backward";
      load();
      return;
    }
  }
  function select(line2) {
    const isMember = view?.members.some(([each]) => each === line2);
    if (bench.live && view?.folded && isMember && !picture.has(line2)) load(line2);
    light(line2);
    for (const row2 of members.querySelectorAll("button")) {
      mark(row2, "selected", Number(row2.dataset.line) === line2);
    }
    const row = members.querySelector(".ir-selected");
    if (row) reveal(members, row);
  }
  function grow() {
    const [steps, all] = [Number(depth.value), view?.members ?? []];
    const joined = all.filter((member) => member[2] <= steps);
    const latest = steps < Number(depth.max) ? joined.filter((member) => member[2] === steps) : [];
    fill(
      said,
      h("b", {}, steps),
      ` of ${depth.max}: ${joined.length} of ${plural(all.length, "op")}`
    );
    source.light(
      "member",
      joined.map(([line2]) => line2)
    );
    source.light(
      "path",
      latest.map(([line2]) => line2)
    );
    picture.grow(steps);
    const shown = joined.toSorted((a, b) => a[2] - b[2]).slice(-MOST_MEMBERS);
    fill(
      members,
      shown.map(
        ([line2, op, step, reason]) => button(
          [
            h("small", {}, `step ${step}`),
            h("span", {}, h("small", {}, `${line2} `), op),
            h("span", {}, reason)
          ],
          () => select(line2),
          ".joined",
          { "data-line": line2 }
        )
      )
    );
    members.scrollTop = latest.length ? members.scrollHeight : 0;
  }
  async function askSlice(chain, around) {
    if (!start) return null;
    if (direction === "chain" && chain !== void 0)
      return bench.tryAsk("chain", { number: chain, around });
    return bench.tryAsk("value_slice", { value: start.value, line: start.line, direction, around });
  }
  const load = newest(async (around, keepsDepth = false) => {
    directions.set(direction);
    const root = choices().findIndex(
      (each) => each.value === start?.value && each.line === start.line
    );
    const own = root < 0 ? [["", start ? `${start.value}, line ${start.line}` : "no roots"]] : [];
    options(
      roots,
      [...own, ...numbered(choices().map((each) => each.label))],
      root < 0 ? "" : root
    );
    const answer = await askSlice(starts.roots[root]?.chain, around);
    if (answer && failed(answer) && answer.stale) return;
    view = answer && !failed(answer) ? answer : null;
    if (view) {
      const folded = view.folded ? " The graph shows the ops near the selected line." : "";
      head.set(view.title, `${MEANINGS[direction]}${folded}`);
    } else {
      const reason = answer && failed(answer) ? answer.error.split("\n")[0] : null;
      head.set("No slice", reason?.replace("error: ", "") ?? "Click any value in the source.");
    }
    picture.set(view);
    if (!around) {
      const partly = keepsDepth && depth.value !== depth.max ? depth.value : null;
      depth.max = String(
        (view?.members ?? []).reduce((most, member) => Math.max(most, member[2]), 0)
      );
      depth.value = partly ?? depth.max;
    }
    grow();
    light(around ?? start?.line, !around);
  });
  return {
    el: h(
      "div",
      {},
      head.el,
      h("div.bar", {}, h("label", {}, "Root ", roots), directions.el),
      h("label.slider", {}, "Search steps", depth, said),
      h(
        "div.columns",
        {},
        h("div", {}, caption("Source", hint, full.el), source.el),
        h("div", {}, caption("Graph", picture.tools), picture.el)
      ),
      caption("Why each op joined"),
      members
    ),
    async refresh() {
      const { subject } = bench;
      source.set(sourceRows(subject, full.input.checked));
      const answer = await bench.ask("starts", {});
      if (!answer) return;
      starts = answer;
      const isGone = start && starts.defined[start.line]?.[start.value] !== start.line;
      if (!start || isGone) start = starts.roots[0] ?? null;
      fill(hint, starts.held ? "this page holds only the values under Root" : "click any value");
      mark(source.el, "pickable", !starts.held);
      const isSameText = text === subject.text;
      text = subject.text;
      await load(void 0, isSameText);
    }
  };
}

// src/steps.ts
var LEISURE = 120;
var SYMBOLS2 = { awaits: "\u25CB", new: "+" };
var TAGS = {
  awaits: "awaits conversion",
  replaced: "replaced",
  cast: "temporary cast"
};
function outlinePane(bench, seek) {
  const el = h("div.outline", { role: "group", "aria-label": "Steps" });
  let key = "";
  let entries = [];
  const show = newest(async (view) => {
    if (key !== `${view.plan} ${view.page}`) {
      const page = await bench.ask("outline", { page: view.page });
      if (!page) return;
      key = `${view.plan} ${view.page}`;
      entries = page.entries.map((entry) => {
        const name = entry.title.split(/(?=[A-Z][a-z])/).flatMap((word) => [word, h("wbr")]);
        const notes = [
          entry.detail,
          entry.chosen && " \xB7 your choice",
          entry.warning && h("b", {}, ` \xB7 ! ${entry.warning}`)
        ];
        const label = [
          h("span.badge", {}, entry.first),
          h("span", {}, name, h("small", {}, notes))
        ];
        return {
          ...entry,
          el: button(label, () => seek(entry.first), entry.chore ? ".entry.chore" : ".entry")
        };
      });
      const { before, after } = page;
      fill(
        el,
        before > 0 && button(plural(before, "earlier step"), () => seek(before), ".link"),
        entries.map((entry, i) => [
          entry.phase !== entries[i - 1]?.phase && h("div.phase", {}, `Phase: ${entry.phase}`),
          entry.el
        ]),
        after !== null && button("Later steps", () => seek(after), ".link")
      );
    }
    for (const entry of entries) {
      const isNow = entry.first <= view.position && view.position <= entry.last;
      mark(entry.el, "done", entry.last < view.position);
      entry.el.ariaCurrent = isNow ? "step" : null;
      if (isNow) reveal(el, entry.el);
    }
    if (!view.position) el.scrollTop = 0;
  });
  return { el, show };
}
function moduleRows(state, full) {
  return state.lines.map((whole, i) => {
    const line = state.first + i;
    const kind = state.ops[line]?.[1] ?? "";
    const text = !full && state.short[line] || whole;
    return {
      line,
      text,
      whole: text === whole ? void 0 : whole,
      kind,
      symbol: SYMBOLS2[kind],
      tag: TAGS[kind]
    };
  });
}
function modulePane(bench, apply) {
  let view = null;
  let state = null;
  let origin = null;
  let text = "";
  const source = listing("Your source", { onPick: (line) => select(line) });
  const now = listing("The module now", {
    onPick: (line) => select(state?.ops[line]?.[0] ?? null)
  });
  const [said, offered, declined] = [
    h("small"),
    h("div.list"),
    h("div.list", { "aria-live": "polite" })
  ];
  const whyTitle = h("span", {}, "Why not?");
  const full = checkbox("Full lines", () => {
    source.set(sourceRows(bench.subject, full.input.checked));
    drawModule();
  });
  const take = takeButtons(
    "the module now",
    () => `${stemOf(bench.subject.name)}-step${view?.position}`,
    wholeText,
    ".link"
  );
  const pages = h("div.bar.pages");
  async function wholeText() {
    if (state && state.lines.length === state.total) return `${state.lines.join("\n")}
`;
    return view && ((await bench.ask("module_text", { position: view.position }))?.text ?? null);
  }
  function drawModule() {
    now.set(state ? moduleRows(state, full.input.checked) : []);
    const { first = 1, total = 0, lines = [] } = state ?? {};
    const last = first + lines.length - 1;
    const turn = (label, centre) => button(label, () => view && load(view, void 0, centre), ".link");
    const half = Math.floor(lines.length / 2);
    fill(
      pages,
      h("small", {}, lines.length < total ? `Lines ${first} to ${last} of ${total}.` : ""),
      bench.live && first > 1 && turn("Earlier lines", Math.max(first - half, 1)),
      bench.live && last < total && turn("Later lines", last + half),
      said
    );
  }
  function link() {
    const heirs = Object.keys(state?.ops ?? {}).map(Number).filter((line) => state?.ops[line]?.[0] === origin);
    source.light("selected", [origin]);
    now.light("selected", heirs);
    source.show(origin ?? view?.line);
    return heirs;
  }
  async function select(line) {
    origin = line;
    const isPartial = state && state.lines.length < state.total;
    if (!link().length && line && view && isPartial && bench.live) await load(view, line);
    now.show(link()[0]);
    await whyNot();
  }
  const whyNot = newest(async () => {
    fill(whyTitle, origin ? `Why not, on line ${origin}?` : "Why not?");
    if (!origin)
      return fill(
        declined,
        h("div.empty", {}, "Select a line above to see which patterns decline its op, and why.")
      );
    const answer = await bench.tryAsk("why_not", { line: origin });
    if (failed(answer) && answer.stale) return;
    if (failed(answer))
      return fill(declined, h("div.empty", {}, answer.error.replace("error: ", "")));
    const reasons = answer.declined.map(
      (each) => h(
        "div.reason",
        {},
        h("b", {}, each.pattern || "No pattern"),
        " ",
        each.code && h("code", {}, each.code),
        h("div", {}, prose(each.message))
      )
    );
    fill(declined, reasons.length ? reasons : h("div.empty", {}, "No pattern declines it."));
  });
  async function load(asked, line, centre) {
    const answer = await bench.tryAsk("state", { position: asked.position, line, centre });
    if (asked !== view || failed(answer) && answer.stale) return;
    state = failed(answer) ? null : answer;
    mark(el, "stale", false);
    fill(
      said,
      failed(answer) ? answer.error : answer.halfway && "Halfway: old and new ops stand side by side."
    );
    drawModule();
    now.show(state?.centre, true);
    link();
    const rows = (state?.candidates ?? []).map(
      ([pattern, at], number) => h(
        "div.offer",
        {},
        h("span", { title: pattern }, pattern),
        h("small", {}, `line ${at}${!number && asked.position < asked.total ? " \xB7 next" : ""}`),
        bench.live && actionButton("Apply", () => apply(asked, number), "", {
          "aria-label": `Apply ${pattern} on line ${at}`
        })
      )
    );
    const hadFocus = offered.contains(document.activeElement);
    fill(
      offered,
      rows,
      state?.more && h("div.empty", {}, "There are more: see session.candidates()."),
      state && !rows.length && h("div.empty", {}, "No rewrite applies.")
    );
    if (hadFocus) offered.querySelector("button")?.focus({ preventScroll: true });
  }
  const el = h(
    "div.halves",
    {},
    h("div", {}, caption("Your source", "select a line to follow its op"), source.el),
    h("div", {}, caption("The module now", full.el, take), now.el, pages),
    h("div", {}, caption("Rewrites that apply now"), offered),
    h("div", {}, caption(whyTitle), declined)
  );
  const catchUp = newest(async () => {
    if (view) await load(view);
    await whyNot();
  });
  let timer;
  return {
    el,
    reset() {
      if (text !== bench.subject.text) origin = null;
      text = bench.subject.text;
      source.set(sourceRows(bench.subject, full.input.checked));
    },
    show(given) {
      view = given;
      mark(el, "stale", true);
      clearTimeout(timer);
      timer = setTimeout(() => {
        source.light("member", [given.line]);
        catchUp();
      }, LEISURE);
    }
  };
}
function stepsTab(bench) {
  let view = null;
  let wanted = 0;
  let split = false;
  const head = heading();
  const [mirrors, warnings, changed, counts] = [
    h("small.mirrors"),
    h("div.warnings"),
    h("span"),
    h("span")
  ];
  const diff = h("div.diff", { tabindex: 0, role: "group", "aria-label": "Diff" });
  const note = h("small.step-note");
  const outline = outlinePane(bench, seek);
  const module = modulePane(
    bench,
    (at, number) => bench.act("apply", { plan: at.plan, position: at.position, number }, true)
  );
  const scrubber = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Step",
    oninput: () => seek(Number(scrubber.value))
  });
  const previous = button("Previous step", () => seek(wanted - 1));
  const next = button("Next step", () => seek(wanted + 1), ".primary");
  const end = button("Run to the end", () => seek(Infinity));
  const reset = button("Reset", () => seek(0), "", { title: "To the start. Your choices stay." });
  const drop = actionButton("Drop my choices", () => bench.act("drop_choices", {}, true));
  const python = h("small.python");
  const layout = segments(
    "Diff layout",
    [
      [false, "Unified"],
      [true, "Side by side"]
    ],
    (on) => {
      split = on;
      if (view) drawChange(view);
    }
  );
  drop.hidden = python.hidden = !bench.live;
  bench.watch(() => fill(python, "In Python: ", h("code", {}, `${bench.status.python}.session`)));
  const move = newest(
    async (position) => draw(await bench.ask("seek", { position }), false)
  );
  function seek(position) {
    if (!view) return;
    wanted = Math.max(0, Math.min(view.total, position));
    move(wanted);
  }
  function drawChange(view2) {
    if (view2.diff) drawDiff(diff, view2.diff, split);
    else
      fill(
        diff,
        h(
          "div.empty",
          {},
          view2.total ? "Press Next step to see the first rewrite as a diff." : "There are no steps."
        )
      );
  }
  function draw(answer, settled) {
    if (!answer) {
      wanted = view?.position ?? 0;
      return;
    }
    view = answer;
    if (settled) wanted = view.position;
    head.set(view.title, view.detail);
    fill(mirrors, view.mirrors && ["In LLVM: ", h("code", {}, view.mirrors)]);
    fill(
      warnings,
      view.warnings.map((text) => h("div", {}, prose(text)))
    );
    fill(note, prose(view.note ?? ""));
    fill(changed, view.diff ? `Change at line ${view.line}` : "Change");
    fill(
      counts,
      view.diff && `${plural(view.diff.removed, "line")} removed, ${view.diff.added} added`
    );
    drawChange(view);
    scrubber.max = String(view.total);
    scrubber.value = String(wanted);
    for (const each of [previous, reset]) enable(each, view.position > 0);
    for (const each of [next, end]) enable(each, view.position < view.total);
    enable(drop, view.has_choices);
    outline.show(view);
    module.show(view);
  }
  return {
    el: h(
      "div.steps",
      {},
      h("div.lead", {}, h("div", {}, head.el, mirrors), h("div.bar", {}, previous, next)),
      h("div.bar", {}, reset, scrubber, end, drop),
      h(
        "div.stepper",
        {},
        outline.el,
        h("div", {}, caption(changed, counts, layout.el), diff, note, warnings)
      ),
      module.el,
      python
    ),
    followsSession: true,
    async refresh() {
      module.reset();
      draw(await bench.ask("step", {}), true);
    }
  };
}

// src/table.ts
var ROWS_A_PAGE = 50;
var ORDER = new Intl.Collator("en", { numeric: true });
var TABLES = [
  ["ops", "Ops"],
  ["findings", "Findings"],
  ["steps", "Steps"]
];
function cell(value) {
  return h(String(value).length > 40 ? "td.long" : "td", {}, String(value));
}
function tableTab(bench) {
  let name = "ops";
  let frame = { columns: [], rows: [] };
  let column = null;
  let descending = false;
  let page = 0;
  const names = segments("Table", TABLES, (key) => {
    [name, column, page] = [key, null, 0];
    load();
  });
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    oninput: () => turn(0)
  });
  const [head, body, said] = [h("tr"), h("tbody"), h("output")];
  const back = button("Previous page", () => turn(page - 1));
  const forward = button("Next page", () => turn(page + 1));
  const box = h(
    "div.scroll.frame",
    { tabindex: 0, role: "group", "aria-label": "Rows" },
    h("table", {}, h("thead", {}, head), body)
  );
  function sort(by) {
    descending = by === column && !descending;
    column = by;
    turn(0);
  }
  function turn(to) {
    page = to;
    const words = filter.value.toLowerCase().split(/\s+/);
    const rows = frame.rows.filter(
      (row) => words.every((word) => row.join(" ").toLowerCase().includes(word))
    );
    if (column !== null) {
      const [by, sign] = [column, descending ? -1 : 1];
      rows.sort((a, b) => sign * ORDER.compare(String(a[by]), String(b[by])));
    }
    const [first, end] = [page * ROWS_A_PAGE, Math.min((page + 1) * ROWS_A_PAGE, rows.length)];
    fill(
      body,
      rows.slice(first, end).map((row) => h("tr", {}, row.map(cell)))
    );
    fill(said, rows.length ? `Rows ${first + 1} to ${end} of ${rows.length}` : "No rows");
    const order = descending ? "descending" : "ascending";
    for (const [i, each] of [...head.children].entries())
      each.ariaSort = i === column ? order : null;
    enable(back, page > 0);
    enable(forward, end < rows.length);
    box.scrollTop = 0;
  }
  const load = newest(async () => {
    frame = await bench.ask("table", { name }) ?? frame;
    fill(
      head,
      frame.columns.map(
        (label, i) => h(
          "th",
          {},
          button(label, () => sort(i), ".sort")
        )
      )
    );
    turn(page * ROWS_A_PAGE < frame.rows.length ? page : 0);
  });
  return {
    el: h(
      "div",
      {},
      h("div.bar.top", {}, names.el, filter),
      box,
      h("div.bar.foot", {}, said, h("span.bar", {}, back, forward))
    ),
    followsSession: true,
    refresh: load
  };
}

// src/tiles.ts
function zaSection({ title, svg, warning, detail }) {
  return [
    caption(
      title,
      saveButton("ZA picture", () => svg)
    ),
    h("div.drawing", {}, svgElement(svg)),
    h("div.warning", {}, prose(warning)),
    h("small", {}, detail)
  ];
}
function slider(label, change, reset) {
  const input = h("input", { type: "range", min: 0, "aria-label": label });
  const said = h("span");
  const forget = reset && button("forget", reset, ".link", { "aria-label": `Forget ${label}` });
  input.addEventListener("input", () => change(Number(input.value)));
  return {
    input,
    said,
    forget,
    el: h("div.slider", {}, h("span", {}, label), input, h("output", {}, said, " ", forget))
  };
}
function tilesTab(bench) {
  let view = null;
  let part = "";
  let laidOut = "";
  let number = 0;
  let vscale = bench.start.vscale ?? 2;
  let bounds = { ...bench.start.bounds };
  const scales = [.../* @__PURE__ */ new Set([1, 2, 4, 8, 16, vscale])].sort((a, b) => a - b);
  const head = heading();
  const values = h("select", { "aria-label": "Value" });
  const parts = h("select", { "aria-label": "Part", onchange: () => select(parts.value) });
  const [about, drawing, table, za, sliders, says] = [
    h("div.about"),
    h("div.drawing"),
    h("div.scroll"),
    h("div"),
    h("div"),
    h("span")
  ];
  const source = listing("Source");
  const partBar = h("div.bar", {}, h("label", {}, "Selected ", parts), says);
  const rows = /* @__PURE__ */ new Map();
  values.addEventListener("change", () => {
    number = Number(values.value);
    part = "";
    load();
  });
  function setBound(name, value) {
    if (value === null) delete bounds[name];
    else bounds[name] = value;
    load();
  }
  const scale = slider("vscale", (index) => {
    vscale = scales[index] ?? vscale;
    load();
  });
  Object.assign(scale.input, { max: scales.length - 1, value: scales.indexOf(vscale) });
  function drawSliders(view2) {
    const names = Object.keys(view2.symbols);
    if (names.join() !== [...rows.keys()].join()) {
      rows.clear();
      for (const name of names) {
        const set = (value) => setBound(name, value);
        rows.set(
          name,
          slider(name, set, () => set(null))
        );
      }
      fill(
        sliders,
        [...rows.values()].map((row) => row.el)
      );
    }
    scale.el.hidden = !view2.scales;
    scale.input.ariaValueText = String(vscale);
    fill(scale.said, h("b", {}, vscale), ` (${128 * vscale}-bit vectors)`);
    for (const [name, row] of rows) {
      const [most, known] = [view2.symbols[name] ?? 0, name in bounds];
      Object.assign(row.input, { max: Math.max(most, bounds[name] ?? 0), disabled: !bench.live });
      row.input.value = String(bounds[name] ?? most);
      mark(row.input, "unset", !known);
      if (row.forget) row.forget.hidden = !known || !bench.live;
      fill(
        row.said,
        known ? [h("b", {}, bounds[name]), ` of ${most}`] : bench.live ? "unknown: drag to try" : "unknown"
      );
    }
  }
  function select(name = "") {
    const layout = view?.layout;
    if (!layout) return;
    const chosen = layout.parts[name];
    part = chosen ? name : "";
    parts.value = part;
    for (const each of drawing.querySelectorAll("[data-part]")) {
      mark(each, "selected", each.dataset.part === part);
    }
    for (const [i, row] of table.querySelectorAll("tbody tr").entries()) {
      mark(row, "selected", i === chosen?.row);
    }
    const lines = chosen?.lines ?? [];
    fill(
      says,
      chosen && (chosen.says || `its ops are on ${lines.length > 1 ? "lines" : "line"} ${lines.join(", ")}`)
    );
    source.light("member", layout.lines);
    source.light("selected", lines);
    source.show(lines[0] ?? layout.lines[0]);
  }
  function drawLayout(layout) {
    fill(
      about,
      h("div", {}, prose(layout.detail)),
      layout.warnings.map((text) => h("div.warning", {}, prose(text)))
    );
    fill(drawing, svgElement(layout.svg));
    const [columns, ...cells] = layout.table;
    const pick = (row) => select(Object.keys(layout.parts).find((name) => layout.parts[name]?.row === row));
    fill(
      table,
      columns && h(
        "table",
        {},
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            columns.map((name) => h("th", {}, name))
          )
        ),
        h(
          "tbody",
          {},
          cells.map(
            (row, i) => h(
              "tr",
              { onclick: () => pick(i) },
              row.map((cell2) => h("td", {}, cell2))
            )
          )
        )
      )
    );
    const names = Object.keys(layout.parts);
    options(parts, [["", "nothing"], ...names.map((name) => [name, name])], "");
    partBar.hidden = !names.length;
    fill(za, layout.za && zaSection(layout.za));
    select(part);
  }
  const load = newest(async () => {
    const answer = await bench.ask("layout", { vscale, bounds: { ...bounds }, number });
    if (!answer) return;
    view = answer;
    head.set(view.headline[0], [view.headline[1], ...view.notes].join(" "));
    body.hidden = !view.layout;
    number = view.number;
    options(values, numbered(view.choices), number);
    drawSliders(view);
    if (view.layout) drawLayout(view.layout);
  });
  drawing.addEventListener("click", (event) => select(hit(event, "[data-part]")?.dataset.part));
  const body = h(
    "div",
    { hidden: true },
    h(
      "div.bar",
      {},
      h("label", {}, "Value ", values),
      saveButton("picture", () => view?.layout?.svg ?? "")
    ),
    h("div.sliders", {}, scale.el, sliders),
    about,
    h("div.beside", {}, drawing, h("div", {}, partBar, table)),
    za,
    caption("Source", "blue bar: this value"),
    source.el
  );
  return {
    el: h("div.tiles", {}, head.el, body),
    async refresh() {
      const { text, target } = bench.subject;
      if (view && laidOut !== `${target} ${text}`) [bounds, number, part] = [{}, 0, ""];
      laidOut = `${target} ${text}`;
      source.set(sourceRows(bench.subject));
      await load();
    }
  };
}

// src/toolbar.ts
function savedText(bench) {
  const saved = bench.saved;
  const changed = bench.status.changed || bench.text !== (bench.status.draft ?? bench.subject.text);
  if (saved === "yes") return ["Changes go into the cell.", false];
  if (saved === "typed") {
    return ["The cell has other text now, and is left alone. This text is not saved.", true];
  }
  return changed ? ["Not saved: copy or download the text to keep it.", true] : ["", false];
}
function toolbar(bench) {
  const undo = actionButton("Undo", () => bench.act("undo", {}));
  const redo = actionButton("Redo", () => bench.act("redo", {}));
  const texts = h("select", { "aria-label": "Earlier texts", title: "Every text so far" });
  const saved = h("small.saved", { "aria-live": "polite" });
  const name = () => {
    const { dump } = bench.status;
    return stemOf(bench.subject.name) + (dump === null ? "" : `-dump${dump}`);
  };
  const session = button("Save session", async () => {
    const answer = await bench.ask("saved_session", {});
    if (answer) download(`${name()}.json`, answer.text, "application/json");
  });
  texts.addEventListener("change", () => {
    bench.act("restore_text", { number: Number(texts.value) });
    texts.value = "";
  });
  let listed = [];
  bench.watch(() => {
    const { status, connected, pending } = bench;
    enable(undo, connected && (status.undo !== null || pending));
    enable(redo, connected && status.redo !== null && !pending);
    enable(session, connected);
    undo.title = status.undo ? `Undo the ${status.undo} (Ctrl+Z)` : "";
    redo.title = status.redo ? `Redo the ${status.redo} (Ctrl+Shift+Z)` : "";
    session.title = `The text and your steps, as a file. In Python: ${status.python}.session`;
    texts.hidden = status.texts.length < 2;
    texts.disabled = !connected;
    if (listed !== status.texts) {
      listed = status.texts;
      const each = listed.map((label, number) => [number, `${number + 1}. ${label}`]);
      options(texts, [["", "Earlier texts"], ...each.reverse()], "");
    }
    const [text, isWarning] = bench.live ? savedText(bench) : ["", false];
    if (saved.textContent !== text) fill(saved, text);
    saved.classList.toggle("ir-warning", isWarning);
  });
  return h(
    "div.toolbar",
    {},
    bench.live && [undo, redo, texts],
    saved,
    takeButtons("the source", name, () => bench.text),
    bench.live && session
  );
}

// src/app.ts
var TABS = {
  Explain: explainTab,
  Slice: sliceTab,
  Steps: stepsTab,
  Tiles: tilesTab,
  Table: tableTab,
  Run: runTab
};
function pickers(bench) {
  const target = h("select", { "aria-label": "Target", title: "Target" });
  const backend = h("select", {
    "aria-label": "Backend",
    title: "The later lowering that must work too"
  });
  const name = h("code.name");
  const verdict = h("span.verdict", { role: "status" });
  target.addEventListener("change", () => bench.choose({ target: target.value }));
  backend.addEventListener("change", () => bench.choose({ backend: backend.value }));
  bench.watch(() => {
    const { subject, picked, pending, status } = bench;
    const option = (name2) => [name2, name2];
    const backends = picked.target === subject.target ? subject.backends : [];
    const implied = backends.length > 0 && subject.implied_backend;
    const none = implied ? `${implied} (implied)` : "no backend";
    fill(name, subject.name.split(/[\\/]/).at(-1), subject.chip && ` for ${subject.chip}`);
    name.title = subject.name;
    options(target, subject.targets.map(option), picked.target);
    options(backend, [["", none], ...backends.map(option)], "");
    if (backends.length) backend.value = picked.backend ?? "";
    target.disabled = !bench.live || !bench.connected;
    backend.disabled = target.disabled || !backends.length;
    const unknown = pending ? "\u2026 no verdict yet" : status.error ? "? cannot be read" : "";
    const said = unknown || `${subject.symbol} ${subject.verdict}`;
    if (verdict.textContent !== said) fill(verdict, said);
    verdict.dataset.verdict = unknown ? "unknown" : subject.verdict;
  });
  return [name, h("span.pickers", {}, target, backend, verdict)];
}
function staleness(bench) {
  const { error } = bench.status;
  if (!bench.connected) return "The kernel has stopped. Run the cell again to go on.";
  if (bench.isSlow) return "Waiting for the kernel\u2026 If it has been restarted, run the cell again.";
  if (!error) return "";
  const where = error.line === null ? "" : ` on line ${error.line}`;
  return `The text has an error${where}. The tabs show the last text that could be read.`;
}
function notices(bench) {
  const notice = h("div.notice", { "aria-live": "polite" });
  const problem = h("div.toast", { role: "alert" });
  let shown = "";
  bench.watch(() => {
    if (notice.textContent !== staleness(bench)) fill(notice, staleness(bench));
    mark(notice, "of-draft", bench.connected && !bench.isSlow);
    if (shown === bench.problem) return;
    shown = bench.problem;
    fill(problem, shown && [h("pre", {}, shown), button("Dismiss", () => bench.report(""))]);
  });
  return [notice, problem];
}
function mount(parent, bench) {
  const id = `irkit-${Math.random().toString(36).slice(2)}`;
  const opened = /* @__PURE__ */ new Map();
  const outdated = /* @__PURE__ */ new Set();
  let current = bench.start.tab ?? "Explain";
  let revision = bench.status.revision;
  const views = Object.entries(TABS).filter(([name]) => bench.live || name !== "Run").map(([name, make]) => ({
    name,
    make,
    loads: 0,
    tab: button(name, () => open(name), "", {
      role: "tab",
      id: `${id}-${name}`,
      "aria-controls": `${id}-${name}-panel`,
      "data-name": name
    }),
    panel: h("fieldset.panel", {
      role: "tabpanel",
      id: `${id}-${name}-panel`,
      "aria-labelledby": `${id}-${name}`
    })
  }));
  const tabs = h(
    "div.tabs",
    { role: "tablist", "aria-label": "Views" },
    views.map(({ tab }) => tab)
  );
  function canOpen(name) {
    return bench.connected || name === "Explain" || opened.has(name) && !outdated.has(name);
  }
  tabs.addEventListener("keydown", (event) => {
    const usable = views.filter(({ name }) => canOpen(name));
    const at = usable.findIndex(({ name }) => name === current);
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    const next = to === void 0 ? void 0 : usable.at(to % usable.length);
    if (!next) return;
    event.preventDefault();
    open(next.name);
    next.tab.focus();
  });
  async function open(chosen) {
    if (chosen !== current) bench.report("");
    current = chosen;
    for (const { name, make, tab, panel } of views) {
      const isChosen = name === chosen;
      tab.ariaSelected = String(isChosen);
      tab.tabIndex = isChosen ? 0 : -1;
      panel.hidden = !isChosen;
      if (isChosen && !opened.has(name)) {
        const made = make(bench);
        opened.set(name, made);
        fill(panel, made.el);
        outdated.add(name);
      }
    }
    const view = views.find(({ name }) => name === chosen);
    if (!view || !outdated.delete(chosen)) return;
    view.loads += 1;
    view.panel.ariaBusy = "true";
    await opened.get(chosen)?.refresh();
    view.loads -= 1;
    if (bench.connected || chosen === "Explain") view.panel.ariaBusy = String(view.loads > 0);
  }
  const root = h(
    "div",
    {},
    h("div.header", {}, tabs, pickers(bench)),
    toolbar(bench),
    notices(bench),
    views.map(({ panel }) => panel)
  );
  root.className = "irkit";
  parent.append(root);
  open(current);
  bench.watch(() => {
    mark(root, "outdated", bench.pending || bench.status.error !== null);
    for (const { name, tab, panel } of views) {
      enable(tab, canOpen(name));
      panel.disabled = !bench.connected;
    }
    if (revision === bench.status.revision) return;
    revision = bench.status.revision;
    for (const each of opened.keys()) outdated.add(each);
    open(current);
  });
  return {
    /** `own`: this view has moved it, and its open tab has the answer already. */
    sessionMoved(own) {
      for (const [name, tab] of opened) {
        if (tab.followsSession && !(own && name === current)) outdated.add(name);
      }
      if (!own) open(current);
    }
  };
}

// src/store.ts
var PAUSE = 500;
var PATIENCE = 1500;
var NO_KERNEL = { error: "The kernel is gone. Run the cell again.", stale: true };
var Bench = class {
  constructor(host) {
    this.host = host;
  }
  host;
  /** False once the kernel that owns the state has gone. */
  connected = true;
  problem = "";
  typed = null;
  picks = {};
  changes = 0;
  // on their way to the kernel
  lastChange = null;
  acting = false;
  slow = 0;
  timer;
  listeners = [];
  waiting = /* @__PURE__ */ new Set();
  get live() {
    return this.host.live;
  }
  get start() {
    return this.host.start;
  }
  get subject() {
    return this.host.now().subject;
  }
  get status() {
    return this.host.now().status;
  }
  /** The source as the user last left it, whether or not it can be read. */
  get text() {
    return this.typed?.text ?? this.status.draft ?? this.subject.text;
  }
  /** The pickers as the user last left them. */
  get picked() {
    const { target, backend, fold_ext } = this.subject;
    return { target, backend, fold_ext, ...this.picks };
  }
  /** Whether the verdict has yet to catch up with what the user has done. */
  get pending() {
    return this.acting || this.changes > 0 || this.typed !== null;
  }
  get isSlow() {
    return this.slow > 0;
  }
  get saved() {
    return this.host.cell?.holds(this.status.head + this.text) ?? "no cell";
  }
  watch(listener) {
    this.listeners.push(listener);
    listener();
  }
  tell() {
    for (const listener of this.listeners) listener();
  }
  report(problem) {
    this.problem = problem;
    this.tell();
  }
  /** The kernel has sent a new state. */
  arrived() {
    this.save();
    this.tell();
  }
  disconnect() {
    this.connected = false;
    this.flush();
    for (const giveUp of this.waiting) giveUp();
    this.tell();
  }
  async tryAsk(question, given) {
    return (await this.send(question, given, this.status.revision)).answer;
  }
  /** The answer, or null once the user has been told of the error. */
  async ask(question, given) {
    const answer = await this.tryAsk(question, given);
    if (!failed(answer)) return answer;
    if (!answer.stale) this.report(answer.error);
    return null;
  }
  /**
   * Does something to the state on screen, once. What this view has typed or picked goes first,
   * and counts as part of that state unless the action is `exact`: it names a finding or a step.
   */
  async act(question, given, exact = false) {
    if (this.acting || !this.connected) return;
    const seen = this.status.revision;
    this.acting = true;
    this.flush();
    this.report("");
    const own = await this.lastChange;
    const { answer } = await this.send(question, given, exact ? seen : own ?? seen);
    this.acting = false;
    this.report(failed(answer) && this.connected ? answer.error : "");
  }
  type(text) {
    this.typed = { text, dump: this.typed?.dump ?? this.status.dump, sent: false };
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.flush(), PAUSE);
    this.tell();
  }
  /** What has been typed goes to the cell at once, and to the kernel when that has time. */
  async flush() {
    const typed = this.typed;
    if (!typed || typed.sent) return;
    typed.sent = true;
    this.save();
    const taken = await this.change("edit", { text: typed.text, dump: typed.dump });
    if (taken && this.typed === typed) this.typed = null;
    this.arrived();
  }
  async choose(picks) {
    this.flush();
    const mine = { ...this.picks, ...picks };
    this.picks = mine;
    await this.change("choose", picks);
    if (this.picks === mine) this.picks = {};
    this.tell();
  }
  async openDump(index) {
    this.flush();
    await this.change("open_dump", { index });
    this.tell();
  }
  save() {
    this.host.cell?.write(this.status.head + this.text);
  }
  async change(question, given) {
    this.changes += 1;
    const reply = this.send(question, given, this.status.revision);
    this.lastChange = reply.then(({ revision }) => revision);
    this.report("");
    const { answer } = await reply;
    this.changes -= 1;
    if (!this.changes) this.lastChange = null;
    if (failed(answer) && this.connected) this.problem = answer.error;
    return !failed(answer);
  }
  async send(question, given, revision) {
    const unanswered = { answer: NO_KERNEL, revision };
    if (!this.connected) return unanswered;
    const gone = Promise.withResolvers();
    const giveUp = () => gone.resolve(unanswered);
    let isSlow = false;
    const timer = setTimeout(() => {
      isSlow = true;
      this.slow += 1;
      this.tell();
    }, PATIENCE);
    this.waiting.add(giveUp);
    const reply = await Promise.race([this.host.send(question, given, revision), gone.promise]);
    this.waiting.delete(giveUp);
    clearTimeout(timer);
    if (isSlow) {
      this.slow -= 1;
      this.tell();
    }
    return reply;
  }
};

// src/timeline.ts
function wireTimeline(element, open) {
  const rows = [...element.querySelectorAll("tr[data-dump]")];
  const box = rows[0]?.closest("div");
  let lit;
  for (const row of rows) {
    const choose = () => open(Number(row.dataset.dump));
    row.tabIndex = 0;
    row.addEventListener("click", choose);
    row.addEventListener("keydown", (event) => {
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
      if (next instanceof HTMLElement) next.focus();
      else if (event.key === "Enter") choose();
      else return;
      event.preventDefault();
    });
  }
  element.classList.add("irkit-timeline");
  box?.after(h("small", {}, "Click a row to open that dump below."));
  const showLit = () => box && lit && reveal(box, lit);
  if (box) new ResizeObserver(showLit).observe(box);
  return (current, edited = []) => {
    const before = lit;
    lit = rows.find((row) => Number(row.dataset.dump) === current);
    for (const row of rows) {
      mark(row, "current", row === lit);
      mark(row, "edited", edited.includes(Number(row.dataset.dump)));
      row.ariaCurrent = String(row === lit);
    }
    if (lit !== before) showLit();
  };
}

// src/page.ts
var UNRECORDED = {
  error: "This page does not hold that. Open the module in a notebook to see it."
};
function sortedKeys(_key, value) {
  if (!value || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1));
}
for (const section of document.querySelectorAll(".irkit-export")) {
  const saved = JSON.parse(section.lastElementChild?.textContent ?? "");
  const send = async (question, given, revision) => {
    const number = saved.questions[question + JSON.stringify(given, sortedKeys)];
    const answer = saved.answers[number ?? -1];
    return { answer: answer ?? UNRECORDED, revision };
  };
  section.replaceChildren();
  mount(section, new Bench({ live: false, start: saved.start, now: () => saved, send }));
}
for (const log of document.querySelectorAll(".irkit-log")) {
  const [timeline, ...views] = log.querySelectorAll(":scope > *");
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
