// The frame round every page: login, navigation, state and alarms.

import { showAlarms } from "./alarms.js";
import { Refusal, get, send } from "./api.js";
import { cutsPage } from "./cuts.js";
import { empty, fill, h, notify, onChange, sentence } from "./dom.js";
import { headline, listen, startFeed } from "./feed.js";
import { button, field, form } from "./forms.js";
import { historyPage } from "./history.js";
import { startReading } from "./keys.js";
import { showLessons } from "./lesson.js";
import { livePage } from "./live.js";
import { lotPage } from "./lot.js";
import { ordersPage } from "./orders.js";
import { qualityPage } from "./quality.js";
import { reviewPage } from "./review.js";
import { rollPage } from "./roll.js";
import { statisticsPage } from "./statistics.js";
import { stylesPage } from "./styles.js";

const PAGES = new Map([
  ["live", livePage],
  ["review", reviewPage],
  ["rolls", (signal, id) => (id ? rollPage(signal, id) : historyPage(signal))],
  ["cuts", cutsPage],
  ["orders", (signal) => (location.hash.includes("?") ? lotPage(location.hash.split("?")[1]) : ordersPage(signal))],
  ["quality", qualityPage],
  ["styles", stylesPage],
  ["statistics", statisticsPage],
]);

const main = document.querySelector("main");
let leaving = new AbortController();
let failed = false;

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, asked, ...numbers] = location.hash.split("/");
  const name = PAGES.has(asked) ? asked : "live";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name === "cuts" ? "rolls" : name}` ? "page" : null;
  document.querySelector("dialog")?.close();
  let page;
  try {
    page = await PAGES.get(name)(signal, ...numbers.map(Number));
    failed = false;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    page = empty(sentence(error.message));
    failed = true;
  }
  if (signal.aborted) return;
  document.body.dataset.page = name;
  fill(main, page).querySelector("[autofocus]")?.focus();
}

const showState = onChange(({ title, tone }) => {
  fill(document.getElementById("state"), title).dataset.tone = tone;
  document.title = `${title} · weftscan`;
});

function showLine(line) {
  showState(headline(line));
  const back = document.body.classList.contains("lost") && line;
  document.body.classList.toggle("lost", !line);
  if (back && failed) route();
}

function loginPage() {
  const logIn = (credentials) => send("POST", "session", credentials).then(() => location.reload());
  return form(
    "form.panel.login.stack",
    logIn,
    h("h2", "Log in"),
    field("Name", h("input", { name: "name", required: true, autocomplete: "username", autocapitalize: "off" })),
    field(
      "Password",
      h("input", { name: "password", type: "password", required: true, autocomplete: "current-password" }),
    ),
    h("button.primary", "Log in"),
  );
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  notify(event.reason.message, "bad");
});

const { person } = await get("session");
document.body.dataset.role = person?.role ?? "nobody";
document.body.dataset.login = person?.name ?? "";
if (person) {
  const logOut = () => send("DELETE", "session").then(() => location.reload());
  fill(document.getElementById("person"), person.name !== "" && [person.name, button("Log out", logOut)]);
  listen("line", showLine);
  showAlarms(document.getElementById("alarms"));
  showLessons(document.getElementById("lesson"));
  startReading();
  startFeed();
  addEventListener("hashchange", route);
  route();
} else {
  fill(main, loginPage()).querySelector("input").focus();
}
