// Shows what learning from review would do to a style, and saves it if the operator agrees.

import { send } from "./api.js";
import { facts, h } from "./dom.js";
import { number } from "./format.js";
import { ask } from "./forms.js";

export async function askToLearn(style, save) {
  const { forecast } = await send("POST", "styles/learn", { name: style.name, save: false });
  const share = (part, whole) => `${number(part)} of ${number(whole)}`;
  ask(
    "Learn from review",
    `Save as version ${style.version + 1}`,
    save,
    h("p", "Marks like the dismissed ones will stay listed, but neither score nor raise an alarm."),
    facts([
      ["Dismissed, would go quiet", share(forecast.dismissed_quiet, forecast.dismissed)],
      ["Confirmed, would be lost", share(forecast.confirmed_lost, forecast.confirmed)],
      forecast.without_picture > 0 && ["Left out, with no picture", number(forecast.without_picture)],
    ]),
    h("p.note", "By cross-validation: each entry was judged without its own review."),
    forecast.confirmed_lost > 0 && h("p.refusal", "Some confirmed defects look like dismissed ones."),
  );
}
