// Built from widgets/frontend by `make frontend`.

// src/bench.ts
function failed(answer) {
  return "error" in answer;
}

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
function enable(element, on) {
  element.ariaDisabled = String(!on);
}
function options(select, pairs, value) {
  fill(
    select,
    pairs.map(([key, label]) => h("option", { value: key }, label))
  );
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
  let busy = false;
  let waiting = null;
  return async (...given) => {
    waiting = given;
    if (busy) return;
    busy = true;
    try {
      while (waiting) {
        const now = waiting;
        waiting = null;
        await work(...now);
      }
    } finally {
      busy = false;
    }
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
        { "data-line": row.line, title: row.title?.slice(0, LONGEST) },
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
    if (by && rows.length) {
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
      title: short ? text.trim() : void 0
    };
  });
}

// src/editor.ts
var PAUSE = 500;
function editor(bench) {
  const area = h("textarea", { "aria-label": "MLIR source", spellcheck: "false", wrap: "off" });
  const numbers = h("pre.numbers", { "aria-hidden": "true" });
  const problem = h("pre.problem", { role: "alert" });
  const sent = /* @__PURE__ */ new Set();
  let timer;
  let accepted;
  const send = newest(async () => {
    if (area.value !== accepted) sent.add(area.value);
    const answer = await bench.tryAsk("edit", { text: area.value });
    fill(
      problem,
      failed(answer) && `${answer.error}

Everything else still shows the last text that could be read.`
    );
  });
  function number() {
    numbers.textContent = area.value.split("\n").map((_, i) => i + 1).join("\n");
    numbers.scrollTop = area.scrollTop;
  }
  area.addEventListener("scroll", () => {
    numbers.scrollTop = area.scrollTop;
  });
  area.addEventListener("input", () => {
    number();
    clearTimeout(timer);
    timer = setTimeout(send, PAUSE);
  });
  return {
    el: h("div.editor", { hidden: true }, numbers, area),
    problem,
    area,
    /** Takes a text from elsewhere. The echo of its own would undo what was typed since. */
    follow(text) {
      accepted = text;
      if (sent.delete(text)) return;
      area.value = text;
      fill(problem);
      number();
    },
    goTo(line) {
      const offset = area.value.split("\n", line - 1).reduce((sum, text) => sum + text.length + 1, 0);
      area.setSelectionRange(offset, offset);
      area.focus({ preventScroll: true });
      area.scrollTop = (line - 6) * ROW;
    }
  };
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
    bench.ask("fix", { number, allow: [] });
  };
  return button(label, fix, ".fix-button");
}
function fixPanel(bench) {
  const el = h("div.fix", { role: "region", "aria-label": "The last fix", tabindex: -1 });
  let shown = "";
  function offer({ number, allow }, name, condition) {
    const again = () => bench.ask("fix", { number, allow: [...allow, name], again: true });
    return h(
      "div.bar",
      {},
      button(`Allow ${name}`, again),
      h("small", {}, prose(`if you accept that ${condition}`))
    );
  }
  function set(fix) {
    const before = shown;
    shown = JSON.stringify(fix);
    el.hidden = !fix;
    if (!fix) return fill(el);
    const diff = h("div.diff", { tabindex: 0, "aria-label": "The change" });
    const [title, detail] = fix.headline;
    fill(
      el,
      h(
        "div.bar",
        {},
        h("span", {}, h("b", {}, `${title}. `), prose(detail)),
        fix.diff && button("Undo fix", () => bench.ask("undo_edit", {}))
      ),
      fix.lines.map((line) => h("div", {}, prose(line))),
      fix.notes.map((note) => h("small", {}, prose(note))),
      fix.offers.map(([name, condition]) => offer(fix.asked, name, condition)),
      fix.diff && diff
    );
    if (fix.diff) drawDiff(diff, fix.diff);
    if (shown !== before && el.isConnected) el.focus();
  }
  return { el, set };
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
  const save = () => {
    const href = URL.createObjectURL(new Blob([text()], { type: "image/svg+xml" }));
    h("a", { href, download: `${name}.svg` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 6e4);
  };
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
  return {
    el: h("div", {}, box, legend),
    tools: [
      button("\u2212", () => zoom(1 / 1.25), ".tool", { "aria-label": "Zoom out" }),
      button("+", () => zoom(1.25), ".tool", { "aria-label": "Zoom in" }),
      button("Fit", fit, ".link"),
      saveButton("graph", () => view?.svg ?? "")
    ],
    set(given) {
      view = given;
      scale = null;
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
      finding.command && h(
        "details",
        {},
        h("summary", {}, "The command that shows it"),
        h("code", {}, finding.command)
      ),
      finding.page && whyFold(finding.page)
    )
  );
}
function explainTab(bench) {
  let subject = bench.subject;
  let chain = null;
  let text = null;
  let findings = [];
  let cards = [];
  let selected = null;
  const source = listing("Source", { onPoint: point, onPick: pickLine });
  const picture = graph({ onPoint: point, onPick: pickLine });
  const edit = editor(bench);
  const head = heading();
  const [fixed, fixAll] = [fixPanel(bench), fixButton(bench, "Fix all", null)];
  const full = checkbox("Full lines", drawSource);
  const notes = checkbox("Show notes: why other patterns declined", () => {
    drawFindings();
    drawSource();
  });
  const fold = checkbox("Fold extensions first", (on) => bench.choose({ fold_ext: on }));
  const toggle = button("Edit", () => editing(Boolean(edit.el.hidden)), ".link");
  const undo = button("Undo edit", () => bench.ask("undo_edit", {}), ".link");
  const chains = h("select", { "aria-label": "Chain", onchange: () => load(Number(chains.value)) });
  const right = h("div", {}, caption("Chain", picture.tools), picture.el);
  const [list, opinion, more] = [h("div"), h("div.opinion"), h("small")];
  const columns = h(
    "div.columns",
    {},
    h("div", {}, caption("Source", full.el, undo, toggle), source.el, edit.el),
    right
  );
  toggle.hidden = !bench.live;
  fold.input.disabled = !bench.live;
  function point(line) {
    for (const view of [source, picture]) view.light("hot", [line]);
  }
  function editing(on) {
    edit.el.hidden = !on;
    source.el.hidden = on;
    full.el.hidden = on;
    fill(toggle, on ? "Done" : "Edit");
    if (on)
      edit.goTo(
        (selected?.line ?? findings[0]?.line ?? subject.first_line) - subject.first_line + 1
      );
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
        () => select(finding),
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
  }
  return {
    el: h(
      "div",
      {},
      head.el,
      opinion,
      fixed.el,
      h("div.bar", {}, fixAll, chains, fold.el),
      columns,
      edit.problem,
      list,
      h("div.bar.foot", {}, more, notes.el)
    ),
    refresh() {
      subject = bench.subject;
      selected = null;
      head.set(...subject.headline);
      if (subject.text !== text) edit.follow(subject.text);
      text = subject.text;
      options(chains, subject.chains, subject.chains[0]?.[0]);
      chains.hidden = subject.chains.length < 2;
      right.hidden = !subject.first_chain;
      fold.el.hidden = subject.fold_ext === null || !/arith\.ext/.test(text);
      fold.input.checked = Boolean(subject.fold_ext);
      undo.hidden = !subject.can_undo || !bench.live;
      notes.el.hidden = !subject.notes.length;
      fill(more, subject.more);
      fixed.set(bench.live ? subject.fix : null);
      fill(
        opinion,
        [subject.taken, ...subject.opinion].filter(Boolean).map((text2) => h("div", {}, prose(text2)))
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
  const slider2 = h("label.slider", {}, "Iteration", time, said);
  const values = h(
    "div",
    { hidden: true },
    caption("Values, on one seeded input"),
    h("div.bar", {}, run.el, before.el, after.el),
    slider2,
    notes,
    maps
  );
  time.addEventListener("input", () => choose({ ...chosen, time: Number(time.value) }));
  function drawValues(view) {
    const { times, time: now = 0, computed = 0 } = view;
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
          ([name, text]) => h("div.help", {}, h("b", {}, `${capitalized(name)} `), prose(text))
        ),
        view.difference && [
          caption(view.difference.name, "the first wrong element is outlined"),
          heatMap("difference", view.difference.svg)
        ]
      );
      runs = view.runs;
      chosen = { run: 0 };
      const scales = runs.some(([, vscale]) => vscale > 1);
      const labels = runs.map(([name, vscale]) => `@${name}${scales ? `, vscale ${vscale}` : ""}`);
      options(run.select, numbered(labels), 0);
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
  let isFirst = true;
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
  source.el.classList.add("ir-pickable");
  roots.addEventListener("change", () => {
    if (roots.value) start = starts.roots[Number(roots.value)] ?? start;
    load();
  });
  function point(line2) {
    for (const each of [source, picture]) each.light("hot", [line2]);
  }
  function light(line2, centred = false) {
    for (const each of [source, picture]) each.light("selected", [line2]);
    source.show(line2, centred);
    picture.show(line2);
  }
  function pickInSource(line2, value2) {
    if (!value2) return select(line2);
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
  const load = newest(async (around) => {
    directions.set(direction);
    const root = starts.roots.findIndex(
      (each) => each.value === start?.value && each.line === start.line
    );
    const own = root < 0 ? [["", start ? `${start.value}, line ${start.line}` : "no roots"]] : [];
    options(
      roots,
      [...own, ...numbered(starts.roots.map((each) => each.label))],
      root < 0 ? "" : root
    );
    const answer = await askSlice(starts.roots[root]?.chain, around);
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
      depth.max = String(
        (view?.members ?? []).reduce((most, member) => Math.max(most, member[2]), 0)
      );
      depth.value = depth.max;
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
        h("div", {}, caption("Source", h("span", {}, "click any value"), full.el), source.el),
        h("div", {}, caption("Graph", picture.tools), picture.el)
      ),
      caption("Why each op joined"),
      members
    ),
    async refresh() {
      const again = !isFirst;
      source.set(sourceRows(bench.subject, full.input.checked));
      starts = await bench.ask("starts", {}) ?? NO_STARTS;
      isFirst = false;
      if (again || !start) start = starts.roots[0] ?? null;
      await load();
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
function moduleRows(state) {
  return state.lines.map((text, i) => {
    const line = state.first + i;
    const kind = state.ops[line]?.[1] ?? "";
    return { line, text, kind, symbol: SYMBOLS2[kind], tag: TAGS[kind] };
  });
}
function modulePane(bench, apply) {
  let view = null;
  let state = null;
  let origin = null;
  const source = listing("Your source", { onPick: (line) => select(line) });
  const now = listing("The module now", {
    onPick: (line) => select(state?.ops[line]?.[0] ?? null)
  });
  const [said, offered, declined] = [
    h("span"),
    h("div.list"),
    h("div.list", { "aria-live": "polite" })
  ];
  const whyTitle = h("span", {}, "Why not?");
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
  async function load(asked, line) {
    const answer = await bench.tryAsk("state", { position: asked.position, line });
    if (asked !== view) return;
    state = failed(answer) ? null : answer;
    mark(el, "stale", false);
    fill(
      said,
      failed(answer) ? answer.error : answer.halfway && "halfway: old and new ops stand side by side"
    );
    now.set(state ? moduleRows(state) : []);
    now.show(state?.centre, true);
    link();
    const rows = (state?.candidates ?? []).map(
      ([pattern, at], number) => h(
        "div.offer",
        {},
        h("span", { title: pattern }, pattern),
        h("small", {}, `line ${at}${!number && asked.position < asked.total ? " \xB7 next" : ""}`),
        bench.live && button("Apply", () => apply(asked, number), "", {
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
    h("div", {}, caption("The module now", said), now.el),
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
      origin = null;
      source.set(sourceRows(bench.subject));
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
  const outline = outlinePane(bench, seek);
  const module = modulePane(
    bench,
    (at, number) => settle(bench.ask("apply", { plan: at.plan, position: at.position, number }))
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
  const reset = button("Reset", () => bench.live ? settle(bench.ask("reset", {})) : seek(0));
  const undo = button("Undo", () => settle(bench.ask("undo", {})));
  const redo = button("Redo", () => settle(bench.ask("redo", {})));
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
  undo.hidden = redo.hidden = !bench.live;
  const move = newest(
    async (position) => draw(await bench.ask("seek", { position }), false)
  );
  function seek(position) {
    if (!view) return;
    wanted = Math.max(0, Math.min(view.total, position));
    move(wanted);
  }
  async function settle(answer) {
    draw(await answer, true);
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
    fill(changed, view.diff ? `Change at line ${view.line}` : "Change");
    fill(
      counts,
      view.diff && `${plural(view.diff.removed, "line")} removed, ${view.diff.added} added`
    );
    drawChange(view);
    scrubber.max = String(view.total);
    scrubber.value = String(wanted);
    for (const each of [previous, undo]) enable(each, view.position > 0);
    for (const each of [next, end]) enable(each, view.position < view.total);
    enable(reset, view.position > 0 || view.has_choices);
    enable(redo, view.can_redo);
    outline.show(view);
    module.show(view);
  }
  return {
    el: h(
      "div.steps",
      {},
      h("div.lead", {}, h("div", {}, head.el, mirrors), h("div.bar", {}, previous, next)),
      h("div.bar", {}, reset, scrubber, end, undo, redo),
      h(
        "div.stepper",
        {},
        outline.el,
        h("div", {}, caption(changed, counts, layout.el), diff, warnings)
      ),
      module.el
    ),
    followsSession: true,
    async refresh() {
      module.reset();
      await settle(bench.ask("step", {}));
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
    name = key;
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
    column = null;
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
    turn(0);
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
      if (view) [bounds, number, part] = [{}, 0, ""];
      source.set(sourceRows(bench.subject));
      await load();
    }
  };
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
var PATIENCE = 1500;
function mount(parent, host) {
  const id = `irkit-${Math.random().toString(36).slice(2)}`;
  const opened = /* @__PURE__ */ new Map();
  const outdated = /* @__PURE__ */ new Set();
  let current = host.start.tab ?? "Explain";
  let slow = 0;
  function countSlow(change) {
    slow += change;
    waiting.hidden = slow === 0;
  }
  const bench = {
    live: host.live,
    start: host.start,
    subject: host.subject,
    async tryAsk(question, given) {
      let isSlow = false;
      const timer = setTimeout(() => {
        isSlow = true;
        countSlow(1);
      }, PATIENCE);
      const answer = await host.ask(question, given);
      clearTimeout(timer);
      if (isSlow) countSlow(-1);
      return answer;
    },
    async ask(question, given) {
      const answer = await bench.tryAsk(question, given);
      if (!failed(answer)) return answer;
      fill(
        problem,
        h("pre", {}, answer.error),
        button("Dismiss", () => fill(problem))
      );
      return null;
    },
    async choose(change) {
      const { target: target2, backend: backend2, fold_ext } = bench.subject;
      const given = { target: target2, backend: backend2, fold_ext: Boolean(fold_ext), ...change };
      if (!await bench.ask("choose", given)) drawHeader();
    }
  };
  const views = Object.entries(TABS).filter(([name]) => host.live || name !== "Run").map(([name, make]) => ({
    name,
    make,
    tab: button(name, () => open(name), "", {
      role: "tab",
      id: `${id}-${name}`,
      "aria-controls": `${id}-${name}-panel`,
      "data-name": name
    }),
    panel: h("div.panel", {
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
  const target = h("select", { "aria-label": "Target", title: "Target" });
  const backend = h("select", {
    "aria-label": "Backend",
    title: "The later lowering that must work too"
  });
  const sourceName = h("code.name");
  const verdict = h("span.verdict", { role: "status" });
  const problem = h("div.toast", { role: "alert" });
  const waiting = h("div.waiting", { hidden: true }, "Waiting for the kernel\u2026");
  target.disabled = !host.live;
  target.addEventListener("change", () => bench.choose({ target: target.value }));
  backend.addEventListener("change", () => bench.choose({ backend: backend.value || null }));
  tabs.addEventListener("keydown", (event) => {
    const at = views.findIndex(({ name }) => name === current);
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    const next = to === void 0 ? void 0 : views.at(to % views.length);
    if (!next) return;
    event.preventDefault();
    open(next.name);
    next.tab.focus();
  });
  function open(chosen) {
    current = chosen;
    fill(problem);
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
    if (outdated.delete(chosen)) opened.get(chosen)?.refresh();
  }
  function drawHeader() {
    const subject = bench.subject;
    const option = (name) => [name, name];
    fill(sourceName, subject.name.split(/[\\/]/).at(-1));
    sourceName.title = subject.name;
    options(target, subject.targets.map(option), subject.target);
    options(backend, [["", "no backend"], ...subject.backends.map(option)], subject.backend ?? "");
    backend.disabled = !host.live || !subject.backends.length;
    fill(verdict, `${subject.symbol} ${subject.verdict}`);
    verdict.dataset.verdict = subject.verdict;
  }
  const root = h(
    "div",
    { "data-lm-suppress-shortcuts": "true" },
    h("div.header", {}, tabs, sourceName, target, backend, verdict),
    views.map(({ panel }) => panel),
    problem,
    waiting
  );
  root.className = "irkit";
  parent.append(root);
  drawHeader();
  open(current);
  return {
    setSubject(subject) {
      bench.subject = subject;
      drawHeader();
      for (const each of opened.keys()) outdated.add(each);
      open(current);
    },
    /** `own`: this view has moved it, and its open tab has the answer already. */
    sessionMoved(own) {
      for (const [name, tab] of opened) {
        if (tab.followsSession && !(own && name === current)) outdated.add(name);
      }
      if (!own) open(current);
    }
  };
}

// src/timeline.ts
function wireTimeline(element, current, open) {
  const rows = [...element.querySelectorAll("tr[data-dump]")];
  const problem = h("pre", { role: "alert" });
  const light = (index) => {
    for (const row of rows) {
      mark(row, "current", Number(row.dataset.dump) === index);
      row.ariaCurrent = String(Number(row.dataset.dump) === index);
    }
  };
  async function choose(row) {
    const error = await open(Number(row.dataset.dump));
    fill(problem, error);
    if (!error) light(Number(row.dataset.dump));
  }
  for (const row of rows) {
    row.tabIndex = 0;
    row.addEventListener("click", () => choose(row));
    row.addEventListener("keydown", (event) => {
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
      if (next instanceof HTMLElement) next.focus();
      else if (event.key === "Enter") choose(row);
      else return;
      event.preventDefault();
    });
  }
  element.classList.add("irkit-timeline");
  element.dataset.lmSuppressShortcuts = "true";
  rows[0]?.closest("div")?.after(h("small", {}, "Click a row to open that dump below."), problem);
  light(current);
}

// src/widget.ts
function render({ model, el }) {
  const view = Math.random().toString(36).slice(2);
  const pending = /* @__PURE__ */ new Map();
  let count = 0;
  const ask = (question, given) => new Promise((resolve) => {
    count += 1;
    pending.set(count, (answer) => resolve(answer));
    model.send({ view, number: count, question, arguments: given });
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
  model.on("msg:custom", (message) => {
    if ("moved_by" in message) app.sessionMoved(message.moved_by === view);
    else if (message.view === view) {
      pending.get(message.number)?.(message.answer);
      pending.delete(message.number);
    }
  });
}
var widget_default = { render };
export {
  widget_default as default
};
