// The ERP's order list, beside the lots, orders and shipments that have run.

import { get, oneAtATime, send } from "./api.js";
import { choice, empty, fill, h, notify, onChange, panel, sentence, table } from "./dom.js";
import { counted, moment, number } from "./format.js";
import { ask, button } from "./forms.js";
import { lotLink } from "./lot.js";
import { searchBox } from "./search.js";
import { importButton } from "./upload.js";

const MOST = 100;
const KINDS = ["lot", "order", "shipment"].map((kind) => [`${sentence(kind)}s`, kind]);
const COLUMNS_NOTE =
  "One row a roll or an order, with any of the columns roll, order, customer, style, lot, loom, shift, shipment and rules.";
const query = { text: "", kind: "lot" }; // kept while a report is looked at

const withRest = (shown, rows) => [shown, rows.length === MOST && h("p.note", `Search to find more than these ${MOST}`)];

function lotTable(kind, lots) {
  const columns = [
    [sentence(kind), ({ name }) => lotLink(kind, name), "wide"],
    ["Rolls", ({ rolls }) => number(rolls), "number"],
    ["Last roll", ({ last }) => moment(last)],
  ];
  return lots.length ? withRest(table(columns, lots), lots) : empty(`No such ${kind} has run`);
}

function orderTable(orders, reload) {
  const remove = ({ order }) =>
    ask(
      `Remove order ${order}?`,
      "Remove",
      () => send("DELETE", "orders", null, { order }).then(reload),
      h("p.note", "Its rolls leave the list too. Those that have run stay as they are."),
    );
  const removal = (row) => Object.assign(button("✕", () => remove(row), ".operator"), { ariaLabel: `Remove ${row.order}` });
  const columns = [
    ["Order", ({ order, run }) => (run ? lotLink("order", order) : order), "wide"],
    ["Customer", ({ customer }) => customer || "–", "wide"],
    ["Style", ({ style }) => style || "–", "wide"],
    ["Rules", ({ rules }) => rules || "The line's", "wide"],
    ["Rolls listed", ({ listed }) => number(listed), "number"],
    ["Run", ({ run }) => number(run), "number"],
    ["", removal],
  ];
  return orders.length ? withRest(table(columns, orders), orders) : empty("No such order is listed");
}

function tellImport({ orders, rolls, ignored, untaught }) {
  notify(`Imported ${counted(orders, "order")} and ${counted(rolls, "roll")}`);
  if (ignored.length) notify(`Columns that were not read: ${ignored.join(", ")}`, "info");
  if (untaught.length) notify(`Styles not taught yet: ${untaught.join(", ")}`, "warn");
}

export async function ordersPage(signal) {
  const [lots, orders] = [h("div.scroll"), h("div.scroll")];
  const showLots = onChange(([kind, rows]) => fill(lots, lotTable(kind, rows)));
  const showOrders = onChange((rows) => fill(orders, orderTable(rows, load)));
  const load = oneAtATime(async () => {
    const { text, kind } = query;
    const [run, listed] = await Promise.all([get("lots", { kind, text, limit: MOST }), get("orders", { text, limit: MOST })]);
    showLots([kind, run]);
    showOrders(listed);
  });
  const search = await searchBox("Lot, order, customer or style", query, load, signal);
  const importing = importButton("Import orders", COLUMNS_NOTE, "POST", "orders", (done) => load(tellImport(done)));
  return h(
    "div.page",
    h("div.summary", h("h1", "Orders and lots"), search),
    h(
      "div.halves.records.orders.grow",
      panel("", "Order list", importing, orders),
      panel("", "Reports", choice(KINDS, query.kind, (kind) => load((query.kind = kind))), lots),
    ),
  );
}
