// Small builders. Strings always become text nodes, so nothing in a user's IR is read as markup.

/** What is false, null, undefined or "" is left out, so that a child can be `condition && …`. */
export type Child = Node | string | number | false | null | undefined | Child[];

type Attributes = Record<string, string | number | boolean | null | undefined | EventListener>;
type NameOf<Tag extends string> = Tag extends `${infer Name}.${string}` ? Name : Tag;
type ElementOf<Tag extends string> = HTMLElementTagNameMap[NameOf<Tag> &
  keyof HTMLElementTagNameMap];

/** `h("div.row")` is a div of the class `ir-row`. An attribute `onclick` is a listener. */
export function h<Tag extends string>(tag: Tag, attributes: Attributes = {}, ...children: Child[]) {
  const [name = "", ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.map((each) => `ir-${each}`));
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key.slice("on".length), value);
    else if (value === true) element.setAttribute(key, "");
    else if (value !== false && value != null) element.setAttribute(key, String(value));
  }
  fill(element, ...children);
  return element as ElementOf<Tag>;
}

function nodesOf(child: Child): (Node | string)[] {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (typeof child === "number") return [String(child)];
  return child ? [child] : [];
}

export function fill(element: Element, ...children: Child[]) {
  element.replaceChildren(...nodesOf(children));
}

export function mark(element: Element, name: string, on: boolean) {
  element.classList.toggle(`ir-${name}`, on);
}

/** The element that an event has hit, or the nearest around it, that matches `selector`. */
export function hit(event: Event, selector: string) {
  return event.target instanceof Element
    ? event.target.closest<HTMLElement | SVGElement>(selector)
    : null;
}

/** A button that is off stays in the tab order, so that the focus is not lost under the user. */
export function button(
  label: Child,
  action: EventListener,
  kind: "" | `.${string}` = "",
  attributes: Attributes = {},
) {
  const element = h(`button${kind}`, { type: "button", ...attributes }, label);
  element.addEventListener("click", (event) => {
    if (element.ariaDisabled !== "true") action(event);
  });
  return element;
}

/** The second click of a double click does nothing, also if another button has come under it. */
export function actionButton(...[label, action, ...rest]: Parameters<typeof button>) {
  return button(label, (event) => (event as MouseEvent).detail > 1 || action(event), ...rest);
}

export function enable(element: Element, on: boolean) {
  element.ariaDisabled = String(!on);
}

export type Option = [key: string | number, label: string];

/** With no `value`, no option is selected. A list that is the same stays, since it may be open. */
export function options(select: HTMLSelectElement, pairs: Option[], value?: Option[0] | null) {
  const isSame =
    pairs.length === select.length &&
    pairs.every(([key, label], i) => {
      const old = select.options[i];
      return old?.value === String(key) && old.textContent === label;
    });
  if (!isSame) {
    fill(
      select,
      pairs.map(([key, label]) => h("option", { value: key }, label)),
    );
  }
  if (value == null) select.selectedIndex = -1;
  else select.value = String(value);
}

export function numbered(labels: string[]): Option[] {
  return [...labels.entries()];
}

export function checkbox(label: string, action: (on: boolean) => void) {
  const input = h("input", { type: "checkbox" });
  input.addEventListener("change", () => action(input.checked));
  return { input, el: h("label.check", {}, input, label) };
}

/** Buttons of which one is pressed. */
export function segments<Key>(label: string, pairs: [Key, string][], action: (key: Key) => void) {
  const buttons = pairs.map(([key, text]) => ({ key, el: button(text, () => press(key)) }));

  function set(pressed: Key | undefined) {
    for (const { key, el } of buttons) el.ariaPressed = String(key === pressed);
  }

  function press(key: Key) {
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
      buttons.map(({ el }) => el),
    ),
  };
}

/** `text`, with what stands in backquotes set as code. */
export function prose(text: string) {
  return text.split(/`([^`]*)`/).map((part, i) => (i % 2 ? h("code", {}, part) : part));
}

export function caption(title: Child, ...asides: Child[]) {
  return h("div.caption", {}, h("b", {}, title), h("span.asides", {}, asides));
}

export function heading() {
  const title = h("div.title", { role: "heading", "aria-level": 2 });
  const detail = h("div.detail");
  return {
    el: h("div.heading", { "aria-live": "polite" }, title, detail),
    set(first: string, second: string) {
      fill(title, first);
      fill(detail, prose(second));
    },
  };
}

export function plural(number: number, noun: string) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

export function capitalized(text: string) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Scrolls `box` alone, and only if it must: `scrollIntoView` would move the notebook too. */
export function reveal(box: Element, element: Element) {
  const [outer, inner] = [box.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    box.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  }
}

/** Runs `work` for the newest call only, one at a time, so that a dragged slider builds no queue. */
export function newest<Given extends unknown[]>(work: (...given: Given) => Promise<void>) {
  let running: Promise<void> | null = null;
  let waiting: Given | null = null;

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

  return (...given: Given): Promise<void> => {
    waiting = given;
    running ??= drain();
    return running;
  };
}
