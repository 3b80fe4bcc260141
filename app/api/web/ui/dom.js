// Build elements. A string only ever becomes a text node, so nothing in a user's file can become markup.

/** h("button.primary", {type: "submit", onclick}, "Fit"). The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

/** Replace an element's children. Lists are flattened, and `false` and `null` are skipped. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** The server's sentences, in which names of fields stand between backticks. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", part) : part));
