// The Table tab: what `.to_frame()` gives, to sort and to filter.
import type { Tab } from "./bench";
import { button, enable, fill, h, newest, segments } from "./dom";
import type { TableView } from "./messages";
import type { Bench } from "./store";

const ROWS_A_PAGE = 50;
const ORDER = new Intl.Collator("en", { numeric: true });
const TABLES: [string, string][] = [
  ["ops", "Ops"],
  ["findings", "Findings"],
  ["steps", "Steps"],
];

function cell(value: unknown) {
  return h(String(value).length > 40 ? "td.long" : "td", {}, String(value));
}

export function tableTab(bench: Bench): Tab {
  let name = "ops";
  let frame: TableView = { columns: [], rows: [] };
  let column: number | null = null;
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
    oninput: () => turn(0),
  });
  const [head, body, said] = [h("tr"), h("tbody"), h("output")];
  const back = button("Previous page", () => turn(page - 1));
  const forward = button("Next page", () => turn(page + 1));
  const box = h(
    "div.scroll.frame",
    { tabindex: 0, role: "group", "aria-label": "Rows" },
    h("table", {}, h("thead", {}, head), body),
  );

  function sort(by: number) {
    descending = by === column && !descending;
    column = by;
    turn(0);
  }

  function turn(to: number) {
    page = to;
    const words = filter.value.toLowerCase().split(/\s+/);
    const rows = frame.rows.filter((row) =>
      words.every((word) => row.join(" ").toLowerCase().includes(word)),
    );
    if (column !== null) {
      const [by, sign] = [column, descending ? -1 : 1];
      rows.sort((a, b) => sign * ORDER.compare(String(a[by]), String(b[by])));
    }
    const [first, end] = [page * ROWS_A_PAGE, Math.min((page + 1) * ROWS_A_PAGE, rows.length)];
    fill(
      body,
      rows.slice(first, end).map((row) => h("tr", {}, row.map(cell))),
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
    frame = (await bench.ask("table", { name })) ?? frame;
    fill(
      head,
      frame.columns.map((label, i) =>
        h(
          "th",
          {},
          button(label, () => sort(i), ".sort"),
        ),
      ),
    );
    turn(page * ROWS_A_PAGE < frame.rows.length ? page : 0);
  });

  return {
    el: h(
      "div",
      {},
      h("div.bar.top", {}, names.el, filter),
      box,
      h("div.bar.foot", {}, said, h("span.bar", {}, back, forward)),
    ),
    followsSession: true,
    refresh: load,
  };
}
