// Reads a document as a person sees it, through shadow roots and slots.
const UNREAD = "head, noscript, script, style, template";
const FRAMES = "iframe, frame";
const BUTTON_INPUTS = "input[type=button], input[type=reset], input[type=submit]";

const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
const isWebKit = () => navigator.vendor.startsWith("Apple");
const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
const isText = (node) => node.nodeType === Node.TEXT_NODE;
const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
const isFilledSlot = (node) => node.localName === "slot" && node.assignedNodes().length > 0;

// A form has each of its fields as a property, and one may be named `labels` or `control`.
const labelElementsOf = (element) => (element.labels instanceof NodeList ? [...element.labels] : []);
const controlOf = (element) => (element.localName === "label" && element.control) || element;

// The nodes that are drawn inside an element.
function childrenOf(element) {
  return isFilledSlot(element) ? element.assignedNodes() : [...(element.shadowRoot ?? element).childNodes];
}

// The element, and then those around it.
function ancestry(element) {
  const all = [];
  for (let next = element; next; next = parentOf(next)) all.push(next);
  return all;
}

function inside(root, selector = "*") {
  const hosts = [root, ...root.querySelectorAll("*")].filter((element) => element.shadowRoot);
  return [...root.querySelectorAll(selector), ...hosts.flatMap((host) => inside(host.shadowRoot, selector))];
}

function rawText(node) {
  if (isText(node)) return node.data;
  if (!isElement(node)) return "";
  if (node.matches("br")) return " ";
  if (node.matches(BUTTON_INPUTS)) return node.value;
  return childrenOf(node).map((child) => (child.matches?.(UNREAD) ? "" : rawText(child))).join("");
}

const textOf = (element) => tidy(rawText(element));

function isRendered(element) {
  const style = getComputedStyle(element);
  if (style.display === "none" || style.visibility !== "visible") return false;
  const hasNoBox = style.display === "contents" || element.matches("option, optgroup");
  if (hasNoBox && parentOf(element)) return isRendered(parentOf(element));
  return element.checkVisibility?.() ?? element.getClientRects().length > 0;
}

// The rectangles that a node takes up. An element with `display: contents` has only its children's.
function boxesOf(node) {
  if (isText(node)) {
    const range = document.createRange();
    range.selectNode(node);
    return [...range.getClientRects()];
  }
  if (!isElement(node)) return [];
  if (getComputedStyle(node).display !== "contents") return [...node.getClientRects()];
  return childrenOf(node).flatMap(boxesOf);
}

const hasArea = ({ width, height }) => width > 0 && height > 0;

function isVisible(element) {
  if (getComputedStyle(element).display !== "contents") {
    return hasArea(element.getBoundingClientRect()) && isRendered(element);
  }
  const shows = (child) => (isElement(child) ? isVisible(child) : boxesOf(child).some(hasArea) && isRendered(element));
  return childrenOf(element).some(shows);
}

function isEnabled(element) {
  const disables = (around) => around.matches("button:disabled, [aria-disabled=true]");
  return !element.matches(":disabled") && !ancestry(element).some(disables);
}

const isFocused = (element) => element.getRootNode().activeElement === element && (window === top || document.hasFocus());

const NATIVE_TOGGLES = "input[type=checkbox], input[type=radio]";

function checkedOf(element) {
  if (element.matches(NATIVE_TOGGLES)) return element.checked;
  return element.hasAttribute("aria-checked") ? element.getAttribute("aria-checked") === "true" : null;
}

function describe(element) {
  const id = element.getAttribute("id");
  const start = [...textOf(element)].slice(0, 40).join("");
  return `<${element.localName}${id ? `#${id}` : ""}> ${JSON.stringify(start)}`;
}

// Ends a step early, with a reply that is not its answer.
class Detour {
  constructor(reply) {
    this.reply = reply;
  }
}

// Has the step tried again, since the page is not ready for it.
function wait(seen) {
  throw new Detour({ waiting: seen });
}

// Fails the step. `why` goes after the locator.
function refuse(why) {
  throw new Detour({ unfit: why });
}
