// Buttons, forms and dialogs. Each does its work once, however impatiently it is pressed.

import { Refusal } from "./api.js";
import { discard, fill, h, sentence } from "./dom.js";

const SECOND_PRESS_MS = 1200; // an Enter this soon after a dialog was sent was meant for that dialog

let pressedLabel = "";
let dialogSentAt = -Infinity;

// The second half of a double click presses nothing, not even what has appeared under the pointer since the first.
addEventListener(
  "click",
  (event) => {
    const control = event.target.closest("button, a");
    const mayRepeat = control?.matches(".repeats") && control.textContent === pressedLabel;
    if (event.detail > 1 && control && !mayRepeat) discard(event);
    else pressedLabel = control?.textContent ?? "";
  },
  true,
);

addEventListener("keydown", (event) => {
  if (event.key !== "Enter") dialogSentAt = -Infinity;
  else if (event.repeat || performance.now() - dialogSentAt < SECOND_PRESS_MS) event.preventDefault();
});
addEventListener("input", () => (dialogSentAt = -Infinity)); // text that is pasted or dictated comes with no key

/** Runs `work` unless `element` is still waiting for its last. Unlike `disabled`, this lock keeps the focus. */
async function whileLocked(element, work) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await work();
  } finally {
    element.ariaBusy = null;
  }
}

export const field = (label, control) => h("label.field", h("span", label), control);

/** Locked until the promise from `onclick` settles. Of the `kind` ".repeats", it counts a double click as two. */
export function button(label, onclick, kind = "") {
  const element = h(`button${kind}`, { type: "button", onclick: () => whileLocked(element, onclick) }, label);
  return element;
}

/**
 * Hands its values to `submit`, with the button that was pressed, and is locked until that settles.
 * A refusal is shown above the buttons, under the label of the field that it is about.
 */
export function form(selector, submit, ...children) {
  const refusal = h("p.refusal", { role: "alert" });
  async function send(pressed) {
    fill(refusal);
    try {
      await submit(Object.fromEntries(new FormData(element)), pressed);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const control = element.elements.namedItem(error.field);
      fill(refusal, sentence(error.about(control?.labels?.[0]?.firstChild.textContent)));
      control?.focus();
    }
  }
  function onsubmit(event) {
    event.preventDefault();
    whileLocked(element, () => send(event.submitter));
  }
  const element = h(selector, { onsubmit, oninput: () => fill(refusal), autocomplete: "off" }, children);
  element.lastElementChild.before(refusal);
  return element;
}

/** A modal form, of which only one is open at a time. It closes once `submit` has succeeded. */
export function ask(title, action, submit, ...children) {
  if (document.querySelector("dialog[open]")) return;
  async function send(values) {
    await submit(values);
    dialogSentAt = performance.now();
    dialog.close();
  }
  const buttons = h(
    "div.actions",
    h("button.primary", action),
    button("Cancel", () => dialog.close()),
  );
  const dialog = h(
    "dialog",
    { onclose: () => dialog.remove() },
    form("form.stack", send, h("h2", title), children, buttons),
  );
  dialogSentAt = -Infinity;
  document.body.append(dialog);
  dialog.showModal();
}
