// Watches the input that follows a step, and holds back what would miss its element.
const MOUSE_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "dblclick", "contextmenu"];

// The action under way in this document. Its `miss` says why its input has not had its effect.
let current = null;
// The latest drag that began in this document.
let drag = null;

function startAction() {
  current?.watch.abort();
  current = { watch: new AbortController(), miss: null, frameRequests: frameRequests() };
  return current;
}

// Grows by one with each call, and with each animation frame that the page asks for.
function frameRequests() {
  const id = requestAnimationFrame(() => {});
  cancelAnimationFrame(id);
  return id;
}

function listen(action, types, listener, capture = true) {
  for (const type of types) addEventListener(type, listener, { capture, signal: action.watch.signal });
}

function holdBack(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

// Lets a click through only if it lands on the element.
function guardClick(action, element, request) {
  if (!runsScripts()) return;
  let stage = "aiming";
  let press;
  action.miss = element.matches(FRAMES) ? null : "the click did not reach the page";
  listen(action, MOUSE_EVENTS, (event) => {
    if (!event.isTrusted) return;
    const target = event.composedPath()[0];
    if (stage === "aiming" && event.type.endsWith("down")) {
      // A twin that has replaced the element is as good.
      if (!element.isConnected) element = find(request)[0] ?? element;
      press = { target, button: event.button, pointerId: event.pointerId, x: event.x, y: event.y };
      stage = reaches(target, element) ? "pressed" : "missed";
      action.miss = stage === "missed" ? `the click would have landed on ${describe(target)}` : null;
    } else if (stage === "held" && event.type.endsWith("up")) {
      stage = reaches(target, element) ? "released" : "missed";
      if (stage === "missed") action.miss = "it moved away during the click";
    } else if (event.type === "contextmenu" && stage !== "missed" && reaches(target, element)) {
      // That may come before the button is up, and is all that a right click is for.
      [stage, action.miss] = ["released", null];
    } else if (stage === "released" && event.type.endsWith("click") && reaches(target, element)) {
      action.miss = null;
    }
    if (event.type === "click") action.click = event;
    // WebKit's driver adds a plain click to a right one.
    if (stage === "missed" || (event.type === "click" && press?.button === 2)) holdBack(event);
  });
  const isUnderMouse = () => reaches(topmostAt(press), element);
  // If the page's own answer to the press took the element away, the click has had its effect.
  listen(action, ["mousedown"], () => stage === "pressed" && isUnderMouse() && (stage = "held"), false);
  // A click is one instant. What a timer puts in the way before the button is up does not get it.
  const keepPointer = new MutationObserver(() => {
    const isTaken = () => ancestry(press.target).some((around) => around.hasPointerCapture(press.pointerId));
    if (stage === "held" && press.target.isConnected && !isUnderMouse() && !isTaken()) {
      press.target.setPointerCapture(press.pointerId);
      // Not every browser gives the click to the element that has the pointer.
      action.miss = "it was covered during the click";
    }
  });
  for (const root of new Set([document, element.getRootNode()])) {
    keepPointer.observe(root, { attributes: true, childList: true, subtree: true });
  }
  action.watch.signal.addEventListener("abort", () => keepPointer.disconnect());
}

// The input is meant for a frame inside this document.
function guardFrame(action) {
  listen(action, [...MOUSE_EVENTS, "keydown"], (event) => event.isTrusted && holdBack(event));
}

// Keys go astray if another window has taken the focus from this frame.
function guardKeys(action) {
  if (!runsScripts() || window === top || document.activeElement?.matches(FRAMES)) return;
  action.miss = "the keys did not reach its frame";
  listen(action, ["keydown"], () => (action.miss = null));
}

// Notes whether the browser's own drag and drop takes over from the mouse, and whether it ends.
function watchDrag(element) {
  const watched = (drag = { element, before: new WeakSet(inside(document)), start: null, hasEnded: false });
  addEventListener("dragstart", (event) => (watched.start = event), { capture: true, once: true });
  for (const target of [window, ...ancestry(element)]) {
    target.addEventListener("dragend", () => (watched.hasEnded = true), { capture: true, once: true });
  }
}

// What is being dragged, or a likeness of it that the page has just made, often lies over the target.
function isPartOfDrag(element) {
  return drag && (!drag.before.has(element) || ancestry(element).includes(drag.element) || element.contains(drag.element));
}

const isDragStuck = () => Boolean(drag?.start && !drag.start.defaultPrevented && !drag.hasEnded);

// Lets text in only if it goes to the field.
function guardText(action, field) {
  if (!runsScripts()) return;
  action.miss = "it lost the focus before the text came";
  listen(action, ["keydown", "beforeinput", "input"], (event) => {
    const isField = (node) => node === field || (node.isContentEditable && node.contains(field));
    if (event.composedPath().some(isField)) action.miss = null;
    else if (action.miss) event.preventDefault();
  });
}

// Lets the page finish its answer to what has just happened, so that a navigation which it starts
// is known. That may take a frame, a timer, and then the task in which a form is submitted.
async function conclude(request) {
  const action = current;
  for (let frames = 0; frames < 3 && action?.miss; frames++) await nextFrame();
  action?.watch.abort();
  const mayAwaitFrame = request.followsInput && frameRequests() !== action?.frameRequests + 1;
  // On a busy machine, a page that is shown may take long over a frame.
  if (mayAwaitFrame) await nextFrame(document.hidden ? 100 : 1000);
  await after(0);
  await after(0);
  const miss = action?.miss ?? null;
  if (action) action.miss = null;
  return { miss, isFocusInFrame: document.activeElement?.matches(FRAMES) ?? false };
}
