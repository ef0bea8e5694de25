// Decides whether a click has checked a box. The page may well have removed the box for it, or
// replaced it, or put the next row's box in its place.
const allToggles = () => inside(document, `${NATIVE_TOGGLES}, [aria-checked]`);

// The text that tells one row's box from another's.
function captionOf(toggle) {
  const row = toggle && ancestry(toggle).find((around) => textOf(around));
  return row ? textOf(row).slice(0, 200) : "";
}

// What `confirmToggle` needs to know, even in another document.
function surveyToggle(toggle) {
  const all = allToggles();
  const index = all.indexOf(toggle);
  return { index, count: all.length, caption: captionOf(toggle), nextCaption: captionOf(all[index + 1]) };
}

function confirmToggle(request) {
  const { before, checked } = request;
  const found = find(request);
  ensureWholeDocument();
  const ensure = (holds) => holds || wait(checked ? "it is unchecked" : "it is checked");
  const clicked = current?.element;
  const all = allToggles();
  const inItsPlace = all[before.index];
  const hasNextMovedUp = before.nextCaption !== before.caption && inItsPlace && captionOf(inItsPlace) === before.nextCaption;
  const hasRowLeft = all.length < before.count || hasNextMovedUp;
  const wasCancelled = current?.click?.defaultPrevented;

  if (clicked?.isConnected) {
    // A list without keys gives a row's elements to the next row.
    const isReused = hasNextMovedUp && clicked === inItsPlace;
    return ensure(checkedOf(clicked) === checked || (isReused && !wasCancelled));
  }
  const twin = found[0] ?? (captionOf(inItsPlace) === before.caption ? inItsPlace : null);
  if (twin && !hasRowLeft) return ensure(checkedOf(controlOf(twin)) === checked);
  // Only a real input keeps its state up to date once it is removed.
  return ensure(clicked?.matches(NATIVE_TOGGLES) ? clicked.checked === checked : !wasCancelled);
}
