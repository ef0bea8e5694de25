// Holds a page still for a screenshot, and says where things are on it.

// What puts the page back as it was.
let undoings = [];

function thaw() {
  for (const undo of undoings.splice(0)) undo();
}

// Ends animations, takes endless ones back to their start, and hides the caret. Gives the number
// of frames in the document.
async function freeze(request) {
  ensureRealPage(request);
  ensureWholeDocument();
  // A frame that is out of sight may never load its fonts.
  if (request.isTop) await document.fonts.ready;
  const hosts = inside(document).filter((element) => element.shadowRoot);
  for (const animation of [document, ...hosts.map((host) => host.shadowRoot)].flatMap((root) => root.getAnimations())) {
    if (animation.playState !== "running" || animation.timeline !== document.timeline) continue;
    if (Number.isFinite(animation.effect?.getComputedTiming().endTime) && animation.playbackRate !== 0) {
      animation.finish();
    } else {
      animation.cancel();
      undoings.push(() => animation.play());
    }
  }
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("* { caret-color: transparent !important }");
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  undoings.push(() => (document.adoptedStyleSheets = document.adoptedStyleSheets.filter((other) => other !== sheet)));
  return inside(document, FRAMES).length;
}

function mask(request) {
  for (const box of find(request).flatMap(boxesOf).filter(hasArea)) {
    const cover = document.documentElement.appendChild(document.createElement("ztrial-mask"));
    const [left, top] = [Math.floor(box.left + scrollX), Math.floor(box.top + scrollY)];
    const [right, bottom] = [Math.ceil(box.right + scrollX), Math.ceil(box.bottom + scrollY)];
    cover.style.cssText = `all: initial; position: absolute; pointer-events: none; background: #f0f;
      left: ${left}px; top: ${top}px; width: ${right - left}px; height: ${bottom - top}px`;
    // Nothing is drawn over the top layer, not even a modal dialog.
    cover.popover = "manual";
    cover.showPopover();
    undoings.push(() => cover.remove());
  }
}

// In the viewport of a frame, and in the document of a tab.
function areaBetween(start, end, request) {
  const [left, top] = request.isTop ? [scrollX, scrollY] : [0, 0];
  const [x, y] = [Math.floor(start.x + left), Math.floor(start.y + top)];
  return { x, y, width: Math.ceil(end.x + left) - x, height: Math.ceil(end.y + top) - y };
}

function areaOfElement(request) {
  const element = findOne(request);
  if (!request.isShown || !isVisible(element)) wait("it is hidden");
  bringIntoView(element, "nearest");
  const boxes = boxesOf(element).filter(hasArea);
  const edge = (pick, side) => pick(...boxes.map((box) => box[side]));
  const start = { x: edge(Math.min, "left"), y: edge(Math.min, "top") };
  return areaBetween(start, { x: edge(Math.max, "right"), y: edge(Math.max, "bottom") }, request);
}

function areaThroughFrame(request) {
  const frame = findOne(request);
  const { x, y, width, height } = request.area;
  return areaBetween(outOf(frame, { x, y }), outOf(frame, { x: x + width, y: y + height }), request);
}

function areaOfDocument() {
  const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
  return { x: 0, y: 0, width: Math.max(scrollWidth, innerWidth), height: Math.max(scrollHeight, innerHeight) };
}
