// Runs `request.query` in the page. `dom/find.rs` does the same on parsed HTML.
const UNREAD = "head, noscript, script, style, template";
const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
const fits = (wanted, text) => (wanted.part ? text.includes(wanted.text) : text === wanted.text);
const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;

// The element, and then those around it, through shadow roots.
function ancestry(element) {
  const all = [];
  for (let it = element; it; it = parentOf(it)) all.push(it);
  return all;
}

function inside(root, selector = "*") {
  const hosts = [root, ...root.querySelectorAll("*")].filter((it) => it.shadowRoot);
  return [...root.querySelectorAll(selector), ...hosts.flatMap((it) => inside(it.shadowRoot, selector))];
}

// `instead` may give the text that stands for an inner element.
function gather(node, instead) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE) return "";
  if (node.matches("br")) return " ";
  if (node.matches("input[type=button], input[type=reset], input[type=submit]")) return node.value;
  const slotted = node.assignedNodes?.() ?? [];
  const children = slotted.length ? slotted : [...(node.shadowRoot ?? node).childNodes];
  const read = (child) => (child.matches?.(UNREAD) ? "" : ((child.matches && instead(child)) ?? gather(child, instead)));
  return children.map(read).join("");
}

const textOf = (element) => tidy(gather(element, () => null));

// The text that a screen reader would give for the element's content.
function spoken(element) {
  const instead = (it) => {
    if (it.matches("input, select, textarea, [aria-hidden=true]") || getComputedStyle(it).display === "none") return "";
    const words = it.getAttribute("aria-label") ?? it.getAttribute("alt");
    return words && ` ${words} `;
  };
  return tidy(gather(element, instead));
}

function isRendered(element) {
  const style = getComputedStyle(element);
  const boxed = style.display === "contents" || element.matches("option, optgroup") ? parentOf(element) : null;
  if (style.display === "none" || style.visibility !== "visible") return false;
  return boxed ? isRendered(boxed) : (element.checkVisibility?.() ?? element.getClientRects().length > 0);
}

function takesRoom(node) {
  const range = document.createRange();
  range.selectNode(node);
  const { width, height } = range.getBoundingClientRect();
  return width > 0 && height > 0;
}

function isVisible(element) {
  if (getComputedStyle(element).display === "contents") {
    return [...element.childNodes].some((it) => (it instanceof Element ? isVisible(it) : takesRoom(it) && isRendered(element)));
  }
  const { width, height } = element.getBoundingClientRect();
  return width > 0 && height > 0 && isRendered(element);
}

const isEnabled = (element) =>
  !element.matches(":disabled") && !ancestry(element).some((it) => it.matches("button:disabled, [aria-disabled=true]"));

function checkedOf(element) {
  if (element.matches("input[type=checkbox], input[type=radio]")) return element.checked;
  return element.hasAttribute("aria-checked") ? element.getAttribute("aria-checked") === "true" : null;
}

const roleOf = (element) =>
  tidy(element.getAttribute("role")).split(" ")[0] || ROLES.find(([selector]) => element.matches(selector))?.[1];

function labelsOf(element) {
  const ids = tidy(element.getAttribute("aria-labelledby")).split(" ");
  const sources = ids.map((id) => id && element.getRootNode().getElementById(id)).filter(Boolean);
  if (sources.length) return [tidy(sources.map(spoken).join(" "))];
  const own = tidy(element.getAttribute("aria-label"));
  return own ? [own] : [...(element.labels ?? [])].map(spoken);
}

function nameOf(element) {
  const attribute = (name) => tidy(element.getAttribute(name));
  const caption = element.querySelector(":scope > :is(legend, caption, figcaption)");
  return (
    labelsOf(element).join(" ") ||
    attribute("alt") ||
    (caption && spoken(caption)) ||
    (NAMED_BY_CONTENT.includes(roleOf(element)) && spoken(element)) ||
    attribute("title") ||
    attribute("placeholder")
  );
}

function step(scope, { by, of }) {
  const within = (selector) => [...new Set(scope.flatMap((it) => inside(it, selector)))];
  const hasText = (it) => !it.matches(UNREAD) && fits(of, textOf(it));
  const childrenOf = (it) => [...it.children, ...(it.shadowRoot?.children ?? [])];
  const isAnnounced = (it) => isRendered(it) && !ancestry(it).some((above) => above.matches("[aria-hidden=true]"));
  switch (by) {
    case "css": return within(of);
    case "text": return within().filter((it) => hasText(it) && !childrenOf(it).some(hasText) && !it.closest(UNREAD));
    case "role": return within().filter((it) => roleOf(it) === of && isAnnounced(it));
    case "label": return within().filter((it) => labelsOf(it).some((label) => fits(of, label)));
    case "testId": return within("[data-testid]").filter((it) => it.getAttribute("data-testid") === of);
    case "named": return scope.filter((it) => fits(of, nameOf(it)));
    case "withText": return scope.filter((it) => fits(of, textOf(it)));
    case "nth": return scope.slice(of, of + 1);
    case "last": return scope.slice(-1);
  }
}

const find = () => request.query.reduce(step, [document]);

function describe(element) {
  const id = element.getAttribute("id");
  return `<${element.localName}${id ? `#${id}` : ""}> ${JSON.stringify([...textOf(element)].slice(0, 40).join(""))}`;
}

function observe() {
  const found = find();
  const facts = (it) => ({
    text: textOf(it),
    value: it.matches("input, select, textarea") ? it.value : null,
    attributes: Object.fromEntries([...it.attributes].map(({ name, value }) => [name, value])),
    visible: isVisible(it),
    checked: checkedOf(it),
    enabled: isEnabled(it),
  });
  return { count: found.length, samples: found.slice(0, 5).map(describe), only: found.length === 1 ? facts(found[0]) : null };
}
