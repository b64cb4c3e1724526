// Hands a CSV file to the daemon.

import { sendFile } from "./api.js";
import { h } from "./dom.js";
import { ask, button, field } from "./forms.js";

/** `done` gets the daemon's answer. A refusal stays in the dialog, where the line that it names can be read. */
export function importButton(label, note, method, path, done) {
  const submit = ({ file }) => sendFile(method, path, file).then(done);
  const input = () => h("input", { type: "file", name: "file", accept: ".csv,.tsv,.txt", required: true });
  return button(label, () => ask(label, "Import", submit, h("p.note", note), field("CSV file", input())), ".operator");
}
