// Builds elements. Strings become text nodes, so nothing that a user typed is ever read as markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** h("a.button.primary", {href}, "text", child, [more]); the attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const element = build(document.createElement(tag), attributes, rest);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const identity = (control) => `${control.tagName} ${control.name || control.ariaLabel || control.textContent}`;

/** Replaces the children. A control that had the focus hands it to its like, or else to the page's main field. */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const hadFocus = element !== focused && element.contains(focused);
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  if (hadFocus) {
    const same = [...element.querySelectorAll(focused.tagName)].find((one) => identity(one) === identity(focused));
    const heir = focused.isConnected ? focused : (same ?? document.querySelector("main [autofocus]"));
    heir?.focus({ preventScroll: true });
  }
  return element;
}

/** Calls `draw` only when its argument has changed, so that a button is not replaced under a finger. */
export function onChange(draw) {
  let last;
  return (value) => {
    const key = JSON.stringify(value);
    if (key !== last) draw(value);
    last = key;
  };
}

export const empty = (text) => h("p.empty", text);
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export function panel(selector, title, tools, ...children) {
  return h(`section.panel${selector}`, h("header", h("h2", title), h("div.tools", tools)), children);
}

/** Columns are [heading, cell of a row, "number" or ""]. */
export function table(columns, rows, attributes = () => ({})) {
  const cells = (row) => columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row)));
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        columns.map(([heading, , kind]) => h("th", { class: kind }, heading)),
      ),
    ),
    h(
      "tbody",
      rows.map((row) => h("tr", attributes(row), cells(row))),
    ),
  );
}

/** A row of buttons of which one is chosen. Options are [label, value]. */
export function choice(options, chosen, choose) {
  const group = h(
    "div.choice",
    options.map(([label, value]) => {
      const onclick = ({ target }) => {
        for (const other of group.children) other.ariaPressed = other === target;
        choose(value);
      };
      return h("button", { type: "button", "aria-pressed": String(value === chosen), onclick }, label);
    }),
  );
  return group;
}

export function notify(text, tone = "good") {
  const notices = document.getElementById("notices");
  const notice = h("p", { "data-tone": tone }, sentence(text));
  fill(notices, [...notices.children].filter((old) => old.textContent !== notice.textContent).slice(-2), notice);
  setTimeout(() => notice.remove(), tone === "good" ? 4000 : 9000);
}

export function discard(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
