// Small builders. Strings always become text nodes, so nothing in a user's IR is read as markup.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.map((each) => `ir-${each}`));
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

export function mark(element, name, on) {
  element.classList.toggle(`ir-${name}`, Boolean(on));
}

/** A button that is off stays in the tab order, so that the focus is not lost under the user. */
export function button(label, action, kind = "", attributes = {}) {
  const onclick = (event) => element.ariaDisabled !== "true" && action(event);
  const element = h(`button${kind}`, { type: "button", onclick, ...attributes }, label);
  return element;
}

export function enable(element, on) {
  element.ariaDisabled = String(!on);
}

export function options(select, pairs, value) {
  fill(select, pairs.map(([key, label]) => h("option", { value: key }, label)));
  select.value = value;
}

export function checkbox(label, action) {
  const input = h("input", { type: "checkbox", onchange: () => action(input.checked) });
  return { input, el: h("label.check", {}, input, label) };
}

/** Buttons of which one is pressed. */
export function segments(label, pairs, action) {
  const buttons = pairs.map(([key, text]) => button(text, () => (set(key), action(key))));
  const set = (key) => pairs.forEach(([each], i) => (buttons[i].ariaPressed = String(each === key)));
  set(pairs[0][0]);
  return { set, el: h("span.segments", { role: "group", "aria-label": label }, buttons) };
}

/** `text`, with what stands in backquotes set as code. */
export function prose(text) {
  return text.split(/`([^`]*)`/).map((part, i) => (i % 2 ? h("code", {}, part) : part));
}

export function caption(title, ...asides) {
  return h("div.caption", {}, h("b", {}, title), h("span.asides", {}, asides));
}

export function heading() {
  const [title, detail] = [h("div.title", { role: "heading", "aria-level": 2 }), h("div.detail")];
  const set = (first, second = "") => (fill(title, first), fill(detail, prose(second)));
  return { set, el: h("div.heading", { "aria-live": "polite" }, title, detail) };
}

export function plural(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** Scrolls `box` alone, and only if it must: `scrollIntoView` would move the notebook too. */
export function reveal(box, element) {
  const [outer, inner] = [box.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    box.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  }
}

/** Runs `work` for the newest call only, one at a time, so that a dragged slider builds no queue. */
export function newest(work) {
  let [busy, waiting] = [false, null];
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
