// What an inspector does to a roll's defects: in order, each to the defect as it was shown, and with a way back.

import { send } from "./api.js";
import { notify } from "./dom.js";
import { label } from "./format.js";
import { DefectList } from "./review-list.js";

const stepsByRoll = new Map(); // so that Undo outlasts a look at another page

const outcome = (defect) => (defect.review === "confirmed" ? `confirmed as ${defect.class}` : defect.review);
const isOutdated = (error) => error.status === 409 || error.status === 404;

/** What to say of a change that this screen did not make, if anything. */
function newsOf(was, now, chosen) {
  const name = `Defect ${label(was)}`;
  if (!now || outcome(was) === outcome(now)) return "";
  if (was.review === "dismissed" && !now.review && `${was.box_px}` !== `${now.box_px}`)
    return `${name} has grown since it was dismissed, so it counts again`;
  if (!chosen) return "";
  return now.review
    ? `${name} has just been ${outcome(now)} by ${now.reviewer || "somebody else"}`
    : `${name} has had its review taken back on another screen`;
}

export class Reviewer {
  #steps; // the verdicts given here, each with the defect before and after it
  #turn = Promise.resolve();
  #asked = 0; // commands so far
  #settled = 0;
  #dropUpTo = 0;
  #arrival = "by hand"; // at the chosen defect; else "led", or "waiting" while none is left to review

  /** `draw` is called after every change of `list`. */
  constructor(rollId, draw) {
    this.list = new DefectList(rollId);
    this.draw = draw;
    this.#steps = stepsByRoll.get(rollId) ?? [];
    stepsByRoll.set(rollId, this.#steps);
  }

  /** Keys may come faster than answers. Each acts on what the one before led to, and not at all if that failed. */
  #inTurn(command) {
    const place = ++this.#asked;
    const done = this.#turn.then(async () => {
      try {
        if (place > this.#dropUpTo) await command();
      } catch (error) {
        if (isOutdated(error)) await this.list.load().finally(() => notify(error.message, "bad"));
        else throw error;
        this.#dropUpTo = this.#asked;
      } finally {
        this.#settled = place;
        this.draw();
      }
    });
    this.#turn = done.catch(() => (this.#dropUpTo = this.#asked));
    return done.then();
  }

  async open(wanted) {
    this.list.chosen = wanted;
    await this.list.load();
    if (!wanted && !(await this.list.advance()) && !this.list.current) this.#arrival = "waiting";
  }

  /** Takes in what the line and other screens have done. It gives way to commands, and is then false. */
  async refresh(arrived) {
    const { list } = this;
    const asked = this.#asked;
    if (this.#settled < asked) return false;
    const fresh = await list.read(list.defects.length + arrived);
    if (this.#asked > asked) return false;
    const judged = list.defects.filter((defect) => defect.review === "dismissed" || defect === list.current);
    Object.assign(list, fresh);
    for (const was of judged) {
      const news = newsOf(was, list.find(was.number), was.number === list.chosen);
      if (news) notify(news, "warn");
    }
    if (this.#arrival === "waiting" && list.nextUnreviewed) this.#inTurn(() => this.#advance());
    this.draw();
    return true;
  }

  /** The defect that the commands so far lead to. */
  shown = () => this.#turn.then(() => this.list.current && { ...this.list.current });

  choose = (id) => this.#move(() => this.list.choose(id));
  step = (by) => this.#move(() => this.list.step(by));
  showMore = () => this.#inTurn(this.list.loadMore);

  #move(move) {
    return this.#inTurn(async () => {
      await move();
      this.#arrival = "by hand";
    });
  }

  async #advance() {
    this.#arrival = (await this.list.advance()) ? "led" : "waiting";
  }

  async #put(defect, review, name) {
    const seen = { review: defect.review, class: defect.class, box_px: defect.box_px };
    const after = await send("PUT", `${this.list.path}/${defect.number}/review`, { review, class: name, seen });
    this.list.defects = this.list.defects.map((other) => (other.number === after.number ? after : other));
    return after;
  }

  /** Of the chosen defect, unless one is given. */
  judge(review, name, defect) {
    return this.#inTurn(async () => {
      const before = defect ?? this.list.current;
      if (!before) return;
      const after = await this.#put(before, review, name);
      if (outcome(after) !== outcome(before)) {
        this.#steps.push({ before, after });
        if (before.review) notify(`Defect ${label(after)} was ${outcome(before)}, and is now ${outcome(after)}`);
        if (after.growing && !after.counts)
          notify(`Defect ${label(after)} has not ended yet. If it grows, it counts again`, "warn");
      }
      await this.#advance();
    });
  }

  async add(missed) {
    const after = await send("POST", this.list.path, missed);
    this.#steps.push({ before: { review: null }, after });
    await this.#inTurn(async () => {
      await this.list.choose(after.number);
      this.#arrival = "led";
    });
  }

  /** The last verdict on a reviewed defect that was chosen by hand, and else the last one given here. */
  undo() {
    return this.#inTurn(async () => {
      const picked = this.#arrival === "by hand" && this.list.current?.review && this.list.current;
      const isOfPicked = ({ after }) => after.number === picked.number && outcome(after) === outcome(picked);
      const step = picked ? this.#steps.findLast(isOfPicked) : this.#steps.at(-1);
      if (!step && !picked) return notify("There is nothing to undo", "info");
      const { before, after } = step ?? { before: { review: null }, after: picked };
      const forget = () => step && this.#steps.splice(this.#steps.indexOf(step), 1);
      this.#arrival = "led";
      await this.list.choose(after.number);
      const restored = await this.#put(after, before.review, before.review && before.class).catch((error) => {
        if (isOutdated(error)) forget();
        throw error;
      });
      forget();
      if (restored.review || restored.number > 0) return;
      notify(`Defect ${label(restored)} is taken back`);
      await this.list.load();
      await this.#advance();
    });
  }
}
