// Elements are built, never parsed from strings, so whatever people type stays text.

const SVG = "http://www.w3.org/2000/svg";
const HANDLERS = ["onclick", "oninput", "onsubmit"];

/** `html("a.row.wide", {href}, "text", child)`. Attributes are optional; blanks are left out. */
export function html(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), selector, rest);
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...shown(rest));
  return element;
}

const isShown = (value) => value != null && value !== false && value !== "";
const shown = (children) => children.flat(Infinity).filter(isShown);

/** Makes `parent` show `content`, changing only what differs, so focus and typing survive. */
export function show(parent, ...content) {
  const wanted = html("div", content);
  patchChildren(parent, wanted);
}

function patchChildren(parent, wanted) {
  const present = [...parent.childNodes];
  const fresh = [...wanted.childNodes];
  fresh.forEach((node, index) => {
    if (!present[index]) parent.append(node);
    else if (present[index].nodeName !== node.nodeName) present[index].replaceWith(node);
    else patch(present[index], node);
  });
  present.slice(fresh.length).forEach((node) => node.remove());
}

function patch(node, wanted) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  for (const name of HANDLERS) node[name] = wanted[name];
  if (node.nodeName === "INPUT" && node !== document.activeElement) node.value = wanted.value;
  patchChildren(node, wanted);
}
