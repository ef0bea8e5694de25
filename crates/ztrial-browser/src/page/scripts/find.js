// Runs a query in one document. `dom/find.rs` does the same on parsed HTML.
const NARROWING = ["named", "withText", "visible", "nth", "last"];

function fits(wanted, text) {
  if (wanted.isPattern) return new RegExp(wanted.text, wanted.ignoresCase ? "i" : "").test(text);
  const fold = (words) => (wanted.ignoresCase ? words.toLowerCase() : words);
  return wanted.part ? fold(text).includes(fold(wanted.text)) : fold(text) === fold(wanted.text);
}

// The innermost elements with the text. Text in a slot belongs to the element that put it there.
function withOwnText(elements, wanted) {
  const hasText = (node) => isElement(node) && !node.matches(UNREAD) && fits(wanted, textOf(node));
  const isUnusedFallback = (element) => element.parentElement && isFilledSlot(element.parentElement.closest("slot") ?? element.parentElement);
  const isInnermost = (element) => hasText(element) && !childrenOf(element).some(hasText);
  const inScope = new Set(elements);
  const ownerOf = (element) => {
    if (!isFilledSlot(element)) return element;
    const host = element.getRootNode().host;
    // A search inside the host itself has only the slot to give.
    return inScope.has(host) ? host : element;
  };
  const matches = elements.filter((element) => isInnermost(element) && !element.closest(UNREAD) && !isUnusedFallback(element));
  const owners = new Set(matches.map(ownerOf));
  return elements.filter((element) => owners.has(element));
}

function isAnnounced(element) {
  return isRendered(element) && !ancestry(element).some((around) => around.matches("[aria-hidden=true]"));
}

function step(scope, { by, of }) {
  const within = (selector) => [...new Set(scope.flatMap((root) => inside(root, selector)))];
  switch (by) {
    case "css": return within(of);
    case "text": return withOwnText(within(), of);
    case "role": return within().filter((element) => roleOf(element) === of && isAnnounced(element));
    case "label": return within().filter((element) => labelsOf(element).some((label) => fits(of, label)));
    case "testId": return within("[data-testid]").filter((element) => element.getAttribute("data-testid") === of);
    case "named": return scope.filter((element) => fits(of, nameOf(element)));
    case "withText": return scope.filter((element) => fits(of, textOf(element)));
    case "visible": return scope.filter(isVisible);
    case "nth": return scope.slice(of, of + 1);
    case "last": return scope.slice(-1);
  }
}

// The elements that `request.query` finds. If it leads into a frame, the caller goes on there.
function find(request) {
  ensureRealPage(request);
  let scope = [document];
  for (const [used, next] of request.query.entries()) {
    const areFrames = scope.length > 0 && scope.every((element) => element.matches?.(FRAMES));
    if (areFrames && !NARROWING.includes(next.by)) enter(scope, used, request);
    scope = step(scope, next);
  }
  return scope;
}

function findOne(request) {
  const found = find(request);
  if (found.length > 1) throw new Detour({ ambiguous: { used: request.query.length, found: summary(found, request) } });
  return found[0] ?? wait("no element matches");
}

function enter(frames, used, request) {
  if (frames.length > 1) throw new Detour({ ambiguous: { used, found: summary(frames, request) } });
  const [frame] = frames;
  // Outside the viewport, a frame is not drawn, and a lazy one is not even loaded.
  if ((request.action || frame.loading === "lazy") && !middleOf(frame)) bringIntoView(frame, "center");
  const source = frame.getAttribute("src")?.trim() ?? "";
  const hasSource = frame.hasAttribute("srcdoc") || !/^(about:|javascript:|$)/i.test(source);
  throw new Detour({ frame: { used, isShown: isVisible(frame), hasSource } });
}

// Nothing can be concluded from a document that is not the site's.
function ensureRealPage(request) {
  if (request.hasSource && location.href === "about:blank") wait("the frame has not loaded");
  if (isErrorPage() && !window[Symbol.for("ztrial.written")]) wait("the browser shows its own error page");
}

function isErrorPage() {
  // WebKit's has no URL of its own, and nothing in it but a line of text.
  const isBare = () => document.body?.textContent && document.querySelectorAll("*").length === 3;
  if (isWebKit() && location.href === "about:blank") return isBare();
  return /^(chrome-error:|about:(neterror|certerror|blocked|httpsonlyerror))/.test(document.documentURI);
}

// Deferred scripts count as part of the document, since they often draw it.
function ensureWholeDocument() {
  const hasRunScripts = () => performance.getEntriesByType("navigation")[0]?.domContentLoadedEventStart !== 0;
  const isWhole = document.readyState === "complete" || (document.readyState === "interactive" && hasRunScripts());
  if (!isWhole) wait("the document is still loading");
}

function factsOf(element, request) {
  return {
    text: textOf(element),
    value: element.matches("input, select, textarea") ? element.value : null,
    attributes: Object.fromEntries([...element.attributes].map(({ name, value }) => [name, value])),
    visible: request.isShown && isVisible(element),
    checked: checkedOf(controlOf(element)),
    enabled: isEnabled(element),
    focused: isFocused(element),
  };
}

function summary(found, request) {
  return {
    count: found.length,
    samples: found.slice(0, 5).map(describe),
    texts: request.wantsTexts ? found.map(textOf) : [],
    only: found.length === 1 ? factsOf(found[0], request) : null,
  };
}

function observe(request) {
  const found = find(request);
  if (request.needsWholeDocument) ensureWholeDocument();
  return summary(found, request);
}

function about(request) {
  ensureRealPage(request);
  if (request.needsWholeDocument) ensureWholeDocument();
  return { title: document.title, url: location.href };
}
