// Finds the point at which input reaches an element, once the element is at rest.
const MOVING = "it kept moving; `allow_moving` waives this check";

// A frame in a sandbox may run no callback at all.
const runsScripts = () => !matchMedia("(scripting: none)").matches;

// Neither of these uses a timer or an animation frame of the page's, which a test may have faked.
const after = (ms) => runsScripts() && new Promise((next) => (AbortSignal.timeout(ms).onabort = next));

// A tab that is not shown may get no frames.
async function nextFrame(patience = 1000) {
  let observer;
  // An observer gives its first report once the page has been drawn.
  const drawn = new Promise((next) => (observer = new IntersectionObserver(next)));
  if (document.documentElement) observer.observe(document.documentElement);
  await Promise.race([drawn, after(patience)]);
  observer.disconnect();
}

function topmostAt({ x, y }) {
  let found = document.elementFromPoint(x, y);
  // Over slotted text, the first element at the point is the host again.
  const within = (root) => root?.elementsFromPoint(x, y).find((element) => element.getRootNode() === root);
  for (let inner; (inner = within(found?.shadowRoot)); ) found = inner;
  return found;
}

// Whether input on `target` counts as input on `element`.
function reaches(target, element) {
  const own = [element, element.closest("button, a[href], [role=button]"), ...labelElementsOf(element)];
  // Text that an element without a box holds is hit as part of its parent.
  const isBoxless = (around) => getComputedStyle(around).display === "contents";
  const holder = isBoxless(element) ? ancestry(element).find((around) => !isBoxless(around)) : null;
  return target === holder || ancestry(target).some((around) => own.includes(around));
}

function middleOf(element) {
  for (const box of boxesOf(element)) {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (left < right && top < bottom) return { x: Math.floor((left + right) / 2), y: Math.floor((top + bottom) / 2) };
  }
}

function obstacleAt(point, element, request) {
  const found = point && topmostAt(point);
  if (!found) return "it is outside the viewport";
  const isReached = reaches(found, element) || (request.action === "drop" && isPartOfDrag(found));
  return isReached ? null : `it is covered by ${describe(found)}`;
}

function bringIntoView(element, block) {
  const boxed = ancestry(element).find((around) => around.getClientRects().length > 0);
  boxed?.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
}

// WebKit's compositor moves an element without telling its box, so there the styles count too.
function placeOf(element) {
  const transforms = (around) => ["transform", "translate", "scale", "rotate"].map((name) => getComputedStyle(around)[name]);
  return JSON.stringify([boxesOf(element), isWebKit() && ancestry(element).map(transforms)]);
}

// An animation that is about to start has not moved anything yet.
function isAboutToMove(element) {
  const around = ancestry(element);
  const carries = ({ effect }) => !effect?.pseudoElement && around.includes(effect?.target);
  return element.getRootNode().getAnimations().some((animation) => animation.pending && carries(animation));
}

async function waitForRest(element, request) {
  if (!request.needsRest) return;
  // An animation that starts in the next frame has not moved anything by the end of that frame either.
  if (isAboutToMove(element)) wait(MOVING);
  const before = placeOf(element);
  const [started, animatedAt] = [performance.now(), document.timeline.currentTime];
  // The first frame may come at once, and on a busy machine the next ones may bear the same time.
  const hasSpannedFrame = () => performance.now() - started > 10 && document.timeline.currentTime - animatedAt > 10;
  for (let frames = 0; frames < 4 && !hasSpannedFrame(); frames++) {
    await nextFrame();
    if (!element.isConnected) wait("it was being replaced");
    if (placeOf(element) !== before) wait(MOVING);
  }
  if (isAboutToMove(element)) wait(MOVING);
}

async function aimAt(element, request) {
  const obstacle = () => obstacleAt(middleOf(element), element, request);
  // A sticky bar may cover the element at one place and not at another.
  for (const block of ["center", "end", "start", "center"]) {
    if (obstacle()) bringIntoView(element, block);
  }
  await waitForRest(element, request);
  if (obstacle()) wait(obstacle());
  return middleOf(element);
}

// Turns a point in a frame's viewport into one in this document's.
function outOf(frame, { x, y }) {
  const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
  const left = frame.clientLeft + parseFloat(style.paddingLeft);
  const top = frame.clientTop + parseFloat(style.paddingTop);
  return {
    x: Math.round(box.left + ((left + x) * box.width) / frame.offsetWidth),
    y: Math.round(box.top + ((top + y) * box.height) / frame.offsetHeight),
  };
}

// Does for a frame what `aimAt` has done for the element at `request.point` in it.
async function aimThrough(frame, request) {
  const point = () => outOf(frame, request.point);
  const obstacle = () => obstacleAt(point(), frame, request);
  for (const block of ["center", "end", "start"]) {
    if (obstacle()) bringIntoView(frame, block);
  }
  // The frame may be larger than the viewport.
  if (obstacle()) scrollBy({ left: point().x - innerWidth / 2, top: point().y - innerHeight / 2, behavior: "instant" });
  await waitForRest(frame, request);
  if (obstacle()) wait(obstacle());
  return point();
}
