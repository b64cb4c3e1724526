// A roll's defects, worst first, and the one that is chosen.

import { get } from "./api.js";
import { fill, h, onChange, sentence, table } from "./dom.js";
import { className, label, number } from "./format.js";
import { button } from "./forms.js";

const PAGE = 50;
const MOST_AT_ONCE = 1000;

/** As many of the worst defects as have been needed so far. */
export class DefectList {
  defects = [];
  more = true; // there are further ones to read
  chosen; // a number

  constructor(rollId) {
    this.path = `rolls/${rollId}/defects`;
  }

  find = (id) => this.defects.find((defect) => defect.number === id);

  get current() {
    return this.find(this.chosen);
  }

  /** Null if the roll has no such defect, as when it was joined to another. */
  #readOne(id) {
    return get(`${this.path}/${id}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
  }

  /** The worst `count` and the chosen one, without taking them in. */
  async read(count) {
    const found = new Map(); // one that arrives between two pages pushes another into both
    let more = true;
    for (let offset = 0, end = Math.max(count, PAGE); more && offset < end; offset += MOST_AT_ONCE) {
      const limit = Math.min(end - offset, MOST_AT_ONCE);
      const page = await get(this.path, { order: "worst", limit, offset });
      for (const defect of page) found.set(defect.number, defect);
      more = page.length === limit;
    }
    const beyond = this.chosen && !found.has(this.chosen) && (await this.#readOne(this.chosen));
    return { defects: [...found.values(), beyond].filter(Boolean), more };
  }

  async load(count = this.defects.length) {
    Object.assign(this, await this.read(count));
  }

  loadMore = () => this.load(2 * this.defects.length);

  async choose(id) {
    if (!this.find(id)) this.defects.push(...[await this.#readOne(id)].filter(Boolean));
    this.chosen = id;
  }

  async step(by) {
    if (this.more && by > 0 && this.current === this.defects.at(-1)) await this.loadMore();
    const next = this.current ? this.defects[this.defects.indexOf(this.current) + by] : this.nextUnreviewed;
    this.chosen = (next ?? this.current ?? this.defects[0])?.number;
  }

  get nextUnreviewed() {
    const onwards = this.defects.slice(this.defects.indexOf(this.current) + 1);
    return [...onwards, ...this.defects].find((defect) => !defect.review);
  }

  /** Goes to the next unreviewed defect, and says whether there is one. */
  async advance() {
    while (this.more && !this.nextUnreviewed) await this.loadMore();
    const next = this.nextUnreviewed;
    this.chosen = (next ?? this.current ?? this.defects[0])?.number;
    return Boolean(next);
  }
}

/** Its points, or under major-minor rules its rank. */
export function penalty({ counts, points, severity }) {
  if (!counts || severity === "ignore") return "–";
  return severity ? sentence(severity) : number(points);
}

const tick = (review) =>
  h("span.tick", { "data-review": review, title: review }, { confirmed: "✓", dismissed: "✕" }[review]);

/** The list as a table. It scrolls only to follow the choice: the rows in view stay there while others arrive. */
export function defectTable(words, choose, showMore) {
  const element = h("div.scroll");
  const columns = [
    ["No.", label, "number"],
    ["Class", (row) => className(row.class), "wide"],
    [`At ${words.lengthUnit}`, (row) => row.at, "number"],
    [words.penalty, (row) => row.penalty, "number"],
    ["", (row) => tick(row.review)],
  ];
  const top = (row) => row.getBoundingClientRect().top;
  let followed;

  const draw = onChange(({ rows, more, chosen }) => {
    const attributes = (row) => ({
      "data-number": row.number,
      "aria-selected": String(row.number === chosen),
      class: !row.counts && "dismissed",
      onclick: () => choose(row.number),
    });
    const anchor = element.scrollTop && [...element.querySelectorAll("tbody tr")].find((row) => top(row) > top(element));
    const anchorTop = anchor && top(anchor);
    fill(element, table(columns, rows, attributes), more && button("Show more", showMore, ".more"));
    const moved = anchor && element.querySelector(`[data-number="${anchor.dataset.number}"]`);
    if (moved) element.scrollTop += top(moved) - anchorTop;
    if (chosen !== followed) requestAnimationFrame(follow); // the first time, it is not yet on the page
    followed = chosen;
  });
  const follow = () => element.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });

  function show({ defects, more, chosen }) {
    const rows = defects.map((defect) => ({
      number: defect.number,
      class: defect.class,
      review: defect.review,
      counts: defect.counts,
      at: number(words.inLengthUnits(defect.position_m), 2),
      penalty: penalty(defect),
    }));
    draw({ rows, more, chosen });
  }
  return { element, show };
}
