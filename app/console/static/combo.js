// A text field with suggestions, after WAI-ARIA's combo box pattern.

import { fill, h } from "./dom.js";
import { reporting } from "./notices.js";

const PAUSE_MS = 120;

/**
 * `find(text)` gives options, each with a `label` and a `detail`. Enter chooses the one that the
 * arrow keys marked, or else `best(options, text)` for the text as it is now.
 */
export function comboBox(input, { find, onChoose, none, best = (options) => options[0] }) {
  const list = h("div", { id: `${input.id}-options`, role: "listbox", tabindex: -1, onmousedown: (event) => event.preventDefault() });
  const attributes = { role: "combobox", autocomplete: "off", "aria-autocomplete": "list", "aria-controls": list.id };
  for (const name in attributes) input.setAttribute(name, attributes[name]);
  input.after(list);
  let options, marked, timer;
  let turn = 0; // an answer to an earlier turn is stale

  function mark(index) {
    marked = index;
    options.forEach((_, other) => (list.children[other].ariaSelected = other === index));
    if (index < 0) return input.removeAttribute("aria-activedescendant");
    input.setAttribute("aria-activedescendant", list.children[index].id);
    list.children[index].scrollIntoView({ block: "nearest" });
  }

  function show(found) {
    options = found ?? [];
    const row = (option, index) =>
      h("div", { id: `${list.id}-${index}`, role: "option", onclick: () => take(option) }, option.label, h("small", {}, option.detail));
    fill(list, options.length ? options.map(row) : h("p", { class: "muted", role: "status" }, none));
    [list.hidden, input.ariaExpanded] = [!found, Boolean(found)];
    mark(-1);
  }

  const forget = () => (turn++, clearTimeout(timer), mark(-1));
  const close = () => (forget(), show(null));
  const take = (option) => (close(), onChoose(option));

  const look = reporting(async (then) => {
    forget();
    const [asked, text] = [turn, input.value];
    const found = await find(text);
    if (asked !== turn) return;
    show(found.length || text.trim() ? found : null);
    then?.(text);
  });

  function move(step) {
    if (list.hidden) return look(() => options.length && move(step));
    if (options.length) mark(marked < 0 && step < 0 ? options.length - 1 : (marked + step + options.length) % options.length);
  }

  function enter() {
    if (marked >= 0) return take(options[marked]);
    if (input.value.trim()) look((text) => best(options, text) && take(best(options, text)));
  }

  const keys = { ArrowDown: () => move(1), ArrowUp: () => move(-1), Enter: enter, Escape: close };
  input.onkeydown = (event) => {
    if (!keys[event.key] || event.isComposing) return;
    event.preventDefault();
    keys[event.key]();
  };
  input.oninput = () => (forget(), (timer = setTimeout(look, PAUSE_MS)));
  input.onclick = () => list.hidden && look();
  input.onblur = close;
  show(null);
}
