// Builds elements. Strings only ever become text nodes or attribute values, so input stays text.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.big.red", {href}, ...children)`. Attributes and children that are null or false are left out. */
export function h(selector, attributes, ...children) {
  return build((tag) => document.createElement(tag), selector, attributes, children);
}

export function svg(selector, attributes, ...children) {
  return build((tag) => document.createElementNS(SVG, tag), selector, attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

function build(create, selector, attributes, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (!isPresent(value)) continue;
    if (name === "class") classes.push(...value.filter(Boolean));
    else if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.classList.add(...classes);
  return fill(element, children);
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

/** An expected count: three digits are all that an estimate deserves. */
export function amount(number) {
  if (number !== 0 && (number < 0.001 || number >= 1e7)) return number.toExponential(1).replace("+", "");
  return (number >= 100 ? Math.round(number) : Number(number.toPrecision(3))).toLocaleString("en", {
    maximumFractionDigits: 5,
  });
}

export function percent(share) {
  return share > 0 && share < 0.001 ? "<0.1%" : `${Number((share * 100).toFixed(1))}%`;
}

export function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function clamp(number, low, high) {
  return Math.min(Math.max(number, low), high);
}

export function total(list, measure) {
  return list.reduce((sum, item) => sum + measure(item), 0);
}

export function largest(list, measure) {
  return list.reduce((most, item) => Math.max(most, measure(item)), -Infinity);
}

export function smallest(list, measure) {
  return -largest(list, (item) => -measure(item));
}
