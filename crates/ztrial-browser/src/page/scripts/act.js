// Decides when an element is ready for `request.action`, and whether the input then reached it.
const STATE = Symbol.for("ztrial");
const NOT_TEXT = ["button", "checkbox", "file", "hidden", "image", "radio", "reset", "submit"];
const PICKED = ["color", "date", "datetime-local", "month", "range", "time", "week"];
const DONE = { done: null };

// A tab that is not shown may get no frames.
const frame = () => new Promise((next) => (requestAnimationFrame(next), setTimeout(next, 1000)));

function topmostAt({ x, y }) {
  let found = document.elementFromPoint(x, y);
  // Over slotted text, the first element at the point is the host again.
  const within = (root) => root?.elementsFromPoint(x, y).find((it) => it.getRootNode() === root);
  for (let inner; (inner = within(found?.shadowRoot)); ) found = inner;
  return found;
}

// Whether input on `target` counts as input on `element`.
function reaches(target, element) {
  const own = [element, element.closest("button, a[href], [role=button]"), ...(element.labels ?? [])];
  return ancestry(target).some((it) => own.includes(it));
}

function middleOf(element) {
  for (const box of element.getClientRects()) {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (left < right && top < bottom) return { x: Math.floor((left + right) / 2), y: Math.floor((top + bottom) / 2) };
  }
}

function obstacle(element) {
  const point = middleOf(element);
  const found = point && topmostAt(point);
  if (!found) return "it is outside the viewport";
  return reaches(found, element) ? null : `it is covered by ${describe(found)}`;
}

// WebKit's compositor moves an element without telling its box.
function isInMotion(element) {
  const moves = (keyframe) => ["transform", "translate", "scale", "rotate"].some((it) => it in keyframe);
  const carries = ({ effect }) => !effect?.pseudoElement && effect?.target?.contains(element) && effect.getKeyframes().some(moves);
  return document.getAnimations().some((it) => it.playState === "running" && it.timeline === document.timeline && carries(it));
}

async function settle(element) {
  // A sticky bar may cover the element at one place and not at another.
  for (const block of ["center", "end", "start", "center"]) {
    if (obstacle(element)) element.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
  }
  const place = () => JSON.stringify(element.getBoundingClientRect());
  const before = place();
  for (let frames = 0; frames < 2 && !request.allowsMoving; frames++) {
    await frame();
    if (element.isConnected && (place() !== before || isInMotion(element))) return "it kept moving; `allow_moving` waives this check";
  }
  return element.isConnected ? (unready(element) ?? obstacle(element)) : "it was being replaced";
}

function unready(element) {
  if (request.action !== "upload" && !isVisible(element)) return "it is hidden";
  if (request.action !== "hover" && !isEnabled(element)) return "it is disabled";
  return request.action === "fill" && element.readOnly ? "it is read-only" : null;
}

function unfit(it) {
  const isText = it.matches("input") ? !NOT_TEXT.includes(it.type) : it.matches("textarea") || it.isContentEditable;
  const [holds, what] = {
    fill: [isText, "a text field"],
    check: [checkedOf(it) !== null && (request.checked || it.type !== "radio"), request.checked ? "a checkbox or a radio button" : "a checkbox"],
    select: [it.matches("select") && (it.multiple || request.options?.length === 1), "a select for that many options"],
    upload: [it.matches("input[type=file]") && (it.multiple || request.files < 2), "a file input for that many files"],
  }[request.action] ?? [true];
  return holds ? null : `is ${describe(it)}, which is not ${what}`;
}

function announce(element) {
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  return DONE;
}

function choose(select) {
  const options = [...select.options];
  const chosen = request.options.map((it) => options.find((option) => option.value === it) ?? options.find((option) => tidy(option.label) === it));
  if (!chosen.every(Boolean)) return { waiting: `its options are ${JSON.stringify(options.slice(0, 20).map((it) => it.label))}` };
  if (!chosen.every(isEnabled)) return { waiting: "the option is disabled" };
  for (const option of options) option.selected = chosen.includes(option);
  return announce(select);
}

function beginFill(field, state) {
  field.focus();
  if (PICKED.includes(field.type)) {
    // Through the prototype, or a framework that watches the property would see no change.
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, request.text);
    return field.value === request.text.toLowerCase() || field.value === request.text ? announce(field) : { unfit: "refuses that value" };
  }
  if (field.type === "number" && Number.isNaN(Number(request.text))) return { unfit: "takes only a number" };
  if (field.select) field.select();
  else getSelection().selectAllChildren(field);
  if (!field.getRootNode().activeElement?.contains(field)) return { waiting: "it does not take the focus" };
  state.miss = "it lost the focus before the text came";
  const listen = (type) => addEventListener(type, judge, { capture: true, signal: state.watch.signal });
  function judge(event) {
    if (event.composedPath().some((it) => it === field || (it.isContentEditable && it.contains(field)))) state.miss = null;
    else if (state.miss) event.preventDefault();
  }
  ["keydown", "beforeinput", "input"].forEach(listen);
}

// Lets a click through only if it lands on the element.
function guard(element, state) {
  let stage = "aiming";
  const signal = state.watch.signal;
  state.miss = element.matches("iframe") ? null : "the click did not reach the page";
  function judge(event) {
    if (!event.isTrusted) return;
    const target = event.composedPath()[0];
    if (stage === "aiming" && event.type.endsWith("down")) {
      // A twin that has replaced the element is as good.
      if (!element.isConnected) element = find()[0] ?? element;
      stage = reaches(target, element) ? "pressed" : "missed";
      state.miss = stage === "missed" ? `the click would have landed on ${describe(target)}` : null;
    } else if (stage === "held" && event.type.endsWith("up")) {
      stage = reaches(target, element) ? "released" : "missed";
      state.miss = stage === "missed" ? "it moved away during the click" : null;
    }
    if (stage === "missed") (event.preventDefault(), event.stopImmediatePropagation());
  }
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    addEventListener(type, judge, { capture: true, signal });
  }
  // If the page's own answer to the press took the element away, the click has had its effect.
  const hold = (event) => stage === "pressed" && reaches(topmostAt(event), element) && (stage = "held");
  addEventListener("mousedown", hold, { signal });
}

async function prepare() {
  window[STATE]?.watch.abort();
  const state = (window[STATE] = { watch: new AbortController(), miss: null });
  const found = find();
  if (found.length !== 1) return found.length ? { ambiguous: observe() } : { waiting: "no element matches" };
  const pointed = ["click", "hover"].includes(request.action);
  const element = (state.element = (!pointed && found[0].control) || found[0]);
  if (unfit(element)) return { unfit: unfit(element) };
  if (request.action === "check" && checkedOf(element) === request.checked) return DONE;
  // The label of a checkbox is often all that is shown of it.
  const shown = request.action === "check" ? ([element, ...(element.labels ?? [])].find(isVisible) ?? element) : element;
  const waiting =
    unready(shown) ?? (!pointed && !isEnabled(element) ? "it is disabled" : null) ?? (request.action === "upload" ? null : await settle(shown));
  if (waiting) return { waiting };
  // An action that ran out of time while the frames passed must leave no guard behind.
  if (state.watch.signal.aborted) return { waiting: "another action began" };
  if (!find().includes(found[0])) return { waiting: "it was being replaced" };
  const at = { at: middleOf(shown) ?? { x: 0, y: 0 } };
  switch (request.action) {
    case "select": return choose(element);
    case "fill": return beginFill(element, state) ?? at;
    case "press": return takeKeys(element), at;
    case "upload": return (element.value = ""), request.files ? at : announce(element);
    case "hover": return at;
    default: return guard(shown, state), at;
  }
}

// Keys go to whatever has the focus. If the element will not take it, the page gets them, and not
// the field that had it before.
function takeKeys(element) {
  element.focus();
  const focused = element.getRootNode().activeElement;
  const isInside = focused && (element.contains(focused) || (focused.isContentEditable && focused.contains(element)));
  if (!isInside) document.activeElement?.blur();
}

// In a new document there is no state: the input has led somewhere.
async function miss() {
  const state = window[STATE];
  for (let frames = 0; frames < 3 && state?.miss; frames++) await frame();
  state?.watch.abort();
  return state?.miss ?? null;
}
