// Each matmul, with its place on the way from linalg to the instruction.
import { button, h, prose } from "./dom";
import type { MatmulView } from "./messages";

function stages({ way, stands_at, fate }: MatmulView) {
  return way.map((name, i) => {
    const look = i < stands_at ? "passed" : fate === "left-behind" ? "unreached" : "ahead";
    return i === stands_at ? h("li", { "aria-current": "step" }, name) : h(`li.${look}`, {}, name);
  });
}

export function matmulRow(matmul: MatmulView, show: EventListener) {
  return h(
    "div.matmul",
    { "data-fate": matmul.fate },
    h("b.fate", {}, `${matmul.symbol} ${matmul.fate}`),
    h(
      "div",
      {},
      button(matmul.where, show, ".link", { title: "Show its line and its slice" }),
      h("small", {}, ` ${matmul.description}`),
      matmul.ending && h("div", {}, h("small", {}, prose(matmul.ending))),
    ),
    h("ol.way", { "aria-label": "Its way to the instruction" }, stages(matmul)),
  );
}
