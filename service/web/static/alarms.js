// The bar of alarms and warnings above every page.

import { send } from "./api.js";
import { fill, h, onChange, sentence } from "./dom.js";
import { listen } from "./feed.js";
import { clock } from "./format.js";
import { button } from "./forms.js";

function alarmLine({ rule, message, times, raised, defect }) {
  const others = times > 1 && ` · ${times} times`;
  return h(
    "li",
    h("p", h("strong", rule), sentence(message), h("span.when", ` · since ${clock(raised)}`, others)),
    defect?.roll_id != null && h("a.button", { href: `#/review/${defect.roll_id}/${defect.number}` }, "Picture"),
  );
}

const warningLine = (title, text) => h("li", h("p", h("strong", title), sentence(text)));

export function showAlarms(place) {
  let shownSerial = 0; // so that an alarm which comes while the button is pressed is not released unseen
  const list = h("ul");
  const acknowledge = button(
    "Acknowledge",
    () => send("POST", "line/acknowledge", { serial: shownSerial }),
    ".operator",
  );
  const actions = h("div.actions");
  const bar = h("div.bar", list, actions);
  const showBar = onChange((shown) => fill(place, shown && bar));
  const showButton = onChange((shown) => fill(actions, shown && acknowledge));
  const show = onChange(({ lost, alarms, warnings }) => {
    shownSerial = Math.max(0, ...alarms.map((alarm) => alarm.serial));
    bar.dataset.tone = lost || alarms.some((alarm) => alarm.action === "stop") ? "bad" : "warn";
    fill(
      list,
      lost && warningLine("No connection", "the inspection service does not answer. Trying again…"),
      alarms.map(alarmLine),
      warnings.map((warning) => warningLine("Warning", warning)),
    );
    showButton(alarms.some((alarm) => !alarm.acknowledged));
    showBar(list.children.length > 0);
  });
  listen("line", (line) => show({ lost: !line, alarms: line?.state.alarms ?? [], warnings: line?.state.warnings ?? [] }));
}
