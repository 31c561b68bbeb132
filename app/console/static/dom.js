// Builds the page. Strings only ever become text nodes or attribute values, never markup.

export const $ = (selector) => document.querySelector(selector);

// Listeners look their handler up when called, so that `update` can swap it.
const handlers = new WeakMap();

function dispatch(event) {
  handlers.get(this)[`on${event.type}`]?.(event);
}

function listen(element, attributes) {
  handlers.set(element, attributes);
  for (const name in attributes) if (name.startsWith("on")) element.addEventListener(name.slice(2), dispatch);
}

function build(element, attributes, children) {
  listen(element, attributes);
  for (const [name, value] of Object.entries(attributes)) {
    if (!name.startsWith("on") && value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Replaces an element's children; false and null ones are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c !== false && c != null));
  return element;
}

/**
 * Like `fill`, but changes only what differs, so that focus, selection and scrolling last.
 * An element is only ever reused for one with the same `data-key`.
 */
export function update(element, ...children) {
  const old = [...element.childNodes];
  const nodes = [...fill(new DocumentFragment(), children).childNodes].map((node) => {
    const index = old.findIndex((other) => other.nodeName === node.nodeName && other.dataset?.key === node.dataset?.key);
    return index < 0 ? node : copyInto(old.splice(index, 1)[0], node);
  });
  for (const node of old) node.remove();
  nodes.forEach((node, index) => element.childNodes[index] !== node && element.insertBefore(node, element.childNodes[index] ?? null));
  return element;
}

function copyInto(old, node) {
  if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  if (old instanceof Text) return old;
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  listen(old, handlers.get(node));
  // What was typed or chosen outlasts the attributes. It stays only while the field is in use.
  const { value } = node;
  update(old, [...node.childNodes]);
  if (old.matches("input:not(:focus), select") && old.value !== value) old.value = value;
  return old;
}

export const h = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
