// The bar of alarms and warnings above every page.

import { send } from "./api.js";
import { fill, h, onChange, sentence } from "./dom.js";
import { listen } from "./feed.js";
import { clock, terms } from "./format.js";
import { button } from "./forms.js";

/** The daemon's message ends with its defect, in metric units. */
function inTerms(message, defect, words) {
  if (!defect || words.units === "metric") return message;
  const { name, size_mm: size, position_m: position, across_mm: across, roll } = defect;
  const place = `at ${words.length(position)}, ${words.across(across)} across${roll && `, in roll ${roll}`}`;
  return `${message.split(`${name} of `)[0]}${name} of ${words.across(size)} ${place}`;
}

function alarmLine({ rule, message, times, raised, defect }, words) {
  const others = times > 1 && ` · ${times} times`;
  return h(
    "li",
    h("p", h("strong", rule), sentence(inTerms(message, defect, words)), h("span.when", ` · since ${clock(raised)}`, others)),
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
  const show = onChange(({ lost, alarms, warnings, units }) => {
    shownSerial = Math.max(0, ...alarms.map((alarm) => alarm.serial));
    bar.dataset.tone = lost || alarms.some((alarm) => alarm.action === "stop") ? "bad" : "warn";
    fill(
      list,
      lost && warningLine("No connection", "the inspection service does not answer. Trying again…"),
      alarms.map((alarm) => alarmLine(alarm, terms({ units }))),
      warnings.map((warning) => warningLine("Warning", warning)),
    );
    showButton(alarms.some((alarm) => !alarm.acknowledged));
    showBar(list.children.length > 0);
  });
  let units; // of the last roll's rules
  listen("line", (line) => {
    units = line?.roll?.units ?? units;
    show({ lost: !line, alarms: line?.state.alarms ?? [], warnings: line?.state.warnings ?? [], units });
  });
}
