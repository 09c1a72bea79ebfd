// The Table tab: what `.to_frame()` gives, to sort and to filter.
import { button, enable, fill, h, newest, segments } from "./dom.js";

const ROWS_A_PAGE = 50;
const ORDER = new Intl.Collator("en", { numeric: true });

export function tableTab(bench) {
  let [name, frame, column, descending, page] = ["ops", { columns: [], rows: [] }, null, false, 0];
  const names = segments("Table", [["ops", "Ops"], ["findings", "Findings"], ["steps", "Steps"]], (key) => ((name = key), load()));
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: () => turn(0) });
  const [head, body, said] = [h("tr"), h("tbody"), h("output")];
  const [back, forward] = [button("Previous page", () => turn(page - 1)), button("Next page", () => turn(page + 1))];
  const box = h("div.scroll.frame", { tabindex: 0, role: "group", "aria-label": "Rows" }, h("table", {}, h("thead", {}, head), body));

  function sort(by) {
    [descending, column] = [by === column && !descending, by];
    turn(0);
  }

  function turn(to) {
    page = to;
    const words = filter.value.toLowerCase().split(/\s+/);
    const rows = frame.rows.filter((row) => words.every((word) => row.join(" ").toLowerCase().includes(word)));
    if (column !== null) rows.sort((a, b) => (descending ? -1 : 1) * ORDER.compare(a[column], b[column]));
    const [first, end] = [page * ROWS_A_PAGE, Math.min((page + 1) * ROWS_A_PAGE, rows.length)];
    const cell = (value) => h(String(value).length > 40 ? "td.long" : "td", {}, String(value));
    fill(body, rows.slice(first, end).map((row) => h("tr", {}, row.map(cell))));
    fill(said, rows.length ? `Rows ${first + 1} to ${end} of ${rows.length}` : "No rows");
    [...head.children].forEach((each, i) => (each.ariaSort = i !== column ? null : descending ? "descending" : "ascending"));
    enable(back, page > 0);
    enable(forward, end < rows.length);
    box.scrollTop = 0;
  }

  const load = newest(async () => {
    [frame, column] = [(await bench.ask("table", { name })) ?? frame, null];
    fill(head, frame.columns.map((label, i) => h("th", {}, button(label, () => sort(i), ".sort"))));
    turn(0);
  });

  return {
    el: h("div", {}, h("div.bar.top", {}, names.el, filter), box, h("div.bar.foot", {}, said, h("span.bar", {}, back, forward))),
    followsSession: true,
    refresh: load,
  };
}
