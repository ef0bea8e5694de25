// Roles, and names as in Accessible Name and Description Computation 1.2. `dom/name.rs` does the
// same on parsed HTML.
const CAPTIONS = { fieldset: "legend", figure: "figcaption", table: "caption", svg: "title" };
const DEFAULT_CAPTIONS = { submit: "Submit", reset: "Reset", image: "Submit" };

function roleOf(element) {
  const given = tidy(element.getAttribute("role")).split(" ")[0];
  return given || ROLES.find(([selector]) => element.matches(selector))?.[1];
}

function referenced(element, attribute) {
  const ids = tidy(element.getAttribute(attribute)).split(" ").filter(Boolean);
  return ids.map((id) => element.getRootNode().getElementById?.(id)).filter(Boolean);
}

function isSilent(element) {
  const style = getComputedStyle(element);
  return element.matches("[aria-hidden=true]") || style.display === "none" || style.visibility !== "visible";
}

// A `walk` has the elements `seen` so far, and says whether it has `followed` an aria-labelledby,
// whether it `readsHidden` content, and whether it `skipsControls`.
const startWalk = (element, manner) => ({ seen: new Set([element]), ...manner });

// A label counts even if it is hidden, and so then does all that is in it.
const into = (label, walk) => ({ ...walk, readsHidden: walk.readsHidden || ancestry(label).some(isSilent) });

function nameOf(element) {
  return tidy(alternative(element, startWalk(element), NAMED_BY_CONTENT.includes(roleOf(element))));
}

// What `label` finds an element by. The value of another control is no part of that.
function labelsOf(element) {
  const walk = startWalk(element, { skipsControls: true });
  const own = tidy(byReference(element, walk)) || tidy(element.getAttribute("aria-label"));
  return own ? [own] : labelElementsOf(element).map((label) => tidy(contentOf(label, into(label, walk))));
}

function alternative(element, walk, readsContent) {
  const candidates = [
    () => byReference(element, walk),
    () => tidy(element.getAttribute("aria-label")) && ` ${element.getAttribute("aria-label")} `,
    () => byMarkup(element, walk),
    () => readsContent && contentOf(element, walk),
    () => element.getAttribute("title"),
    () => element.getAttribute("placeholder"),
  ];
  let blank = "";
  for (const candidate of candidates) {
    const words = candidate() || "";
    if (tidy(words)) return words;
    blank ||= words;
  }
  // White space alone still parts the words around it.
  return blank;
}

function byReference(element, walk) {
  const sources = walk.followed ? [] : referenced(element, "aria-labelledby");
  const read = (source) => {
    const further = { ...into(source, walk), followed: true, seen: new Set([element, source]) };
    return source === element ? alternative(source, further, true) : partOf(source, further);
  };
  return sources.map(read).join(" ");
}

function byMarkup(element, walk) {
  const labels = labelElementsOf(element).filter((label) => !walk.seen.has(label));
  const labelled = labels.map((label) => (walk.seen.add(label), partOf(label, into(label, walk)))).join(" ");
  if (tidy(labelled)) return labelled;
  if (element.matches("img, area, input[type=image]") && tidy(element.alt)) return ` ${element.alt} `;
  if (element.matches(`${BUTTON_INPUTS}, input[type=image]`)) {
    return element.getAttribute("value") ?? DEFAULT_CAPTIONS[element.type];
  }
  const caption = childrenOf(element).filter(isElement).find((child) => child.localName === CAPTIONS[element.localName]);
  return caption && contentOf(caption, walk);
}

// What an element adds to the name of another.
function partOf(element, walk) {
  const value = valueInName(element);
  if (value === null) return alternative(element, walk, true);
  return walk.skipsControls ? "" : value;
}

function valueInName(control) {
  const role = roleOf(control);
  if (["textbox", "searchbox"].includes(role)) return control.value ?? textOf(control);
  if (["combobox", "listbox"].includes(role)) {
    const chosen = [...(control.selectedOptions ?? control.querySelectorAll("[aria-selected=true]"))];
    return chosen.map(textOf).join(" ") || (control.value ?? "");
  }
  if (!["slider", "spinbutton", "progressbar", "meter"].includes(role)) return null;
  return control.getAttribute("aria-valuetext") ?? control.getAttribute("aria-valuenow") ?? String(control.value ?? "");
}

function contentOf(element, walk) {
  const read = (child) => {
    if (isText(child)) return child.data;
    if (!isElement(child) || child.matches(UNREAD) || walk.seen.has(child)) return "";
    if (isSilent(child) && !walk.readsHidden) return "";
    walk.seen.add(child);
    return child.matches("br") ? " " : spaced(partOf(child, walk), getComputedStyle(child));
  };
  const children = [...childrenOf(element), ...referenced(element, "aria-owns")];
  return generated(element, "::before") + children.map(read).join("") + generated(element, "::after");
}

const spaced = (words, style) => (["inline", "contents"].includes(style.display) ? words : ` ${words} `);

// The strings in a pseudo-element's `content`. What follows a slash is spoken in place of the rest.
function generated(element, pseudo) {
  const style = getComputedStyle(element, pseudo);
  if (style.display === "none" || style.visibility !== "visible") return "";
  const tokens = style.content.match(/url\("(?:[^"\\]|\\.)*"\)|attr\([\w-]+\)|"(?:[^"\\]|\\.)*"|\//g) ?? [];
  const unescape = (_, code, plain) => plain ?? String.fromCodePoint(parseInt(code, 16));
  const read = (token) => {
    if (token.startsWith("attr(")) return element.getAttribute(token.slice(5, -1)) ?? "";
    return token.startsWith('"') ? token.slice(1, -1).replace(/\\(?:([0-9a-f]{1,6}) ?|(.))/gi, unescape) : "";
  };
  const words = tokens.slice(tokens.indexOf("/") + 1).map(read).join("");
  return words && spaced(words, style);
}
