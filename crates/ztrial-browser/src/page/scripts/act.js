// Decides when an element is ready for `request.action`, and does the part that a script can do.
const NOT_TEXT = ["button", "checkbox", "file", "hidden", "image", "radio", "reset", "submit"];
const PICKED = ["color", "date", "datetime-local", "month", "range", "time", "week"];
// These are for the element itself. The others are for its control, if it is a label.
const POINTING = ["click", "hover", "drag", "drop"];

function ensureFit(element, request) {
  const isField = element.matches("input") ? !NOT_TEXT.includes(element.type) : element.matches("textarea") || element.isContentEditable;
  const isToggle = checkedOf(element) !== null && (request.checked || element.type !== "radio");
  const [fits, what] = {
    fill: [isField, "a text field"],
    check: [isToggle, request.checked ? "a checkbox or a radio button" : "a checkbox"],
    select: [element.matches("select") && (element.multiple || request.options?.length === 1), "a select for that many options"],
    upload: [element.matches("input[type=file]") && (element.multiple || request.files < 2), "a file input for that many files"],
  }[request.action] ?? [true];
  if (!fits) refuse(`is ${describe(element)}, which is not ${what}`);
}

function ensureUsable(element, shown, request) {
  const mayBeDisabled = ["hover", "drag", "drop"].includes(request.action);
  if (request.action !== "upload" && !(request.isShown && isVisible(shown))) wait("it is hidden");
  if (!mayBeDisabled && !(isEnabled(element) && isEnabled(shown))) wait("it is disabled");
  if (request.action === "fill" && element.readOnly) wait("it is read-only");
}

// Gives the point to aim at. In a frame, `begin` is called once the frames around it are ready too.
async function prepare(request) {
  const action = startAction();
  const found = findOne(request);
  const element = POINTING.includes(request.action) ? found : controlOf(found);
  ensureFit(element, request);
  if (request.action === "check" && checkedOf(element) === request.checked) return { isDone: true };
  // The label of a checkbox is often all that is shown of it.
  const faces = request.action === "check" ? [element, ...labelElementsOf(element)] : [];
  const shown = faces.find(isVisible) ?? element;
  ensureUsable(element, shown, request);
  const point = request.action === "upload" ? undefined : await aimAt(shown, request);
  // An action that ran out of time while the frames passed must leave no guard behind.
  if (action !== current) wait("another action began");
  if (!find(request).includes(found)) wait("it was being replaced");
  ensureUsable(element, shown, request);
  Object.assign(action, { element, shown });
  return { point, ...(request.isTop && begin(request)) };
}

async function prepareFrame(request) {
  const action = startAction();
  const point = await aimThrough(findOne(request), request);
  if (["click", "check", "press"].includes(request.action)) guardFrame(action);
  return point;
}

// `isDone` says that no input is needed.
function begin(request) {
  const { element, shown } = current ?? {};
  if (!element?.isConnected) wait("it was being replaced");
  switch (request.action) {
    case "select": return choose(element, request.options);
    case "fill": return beginFill(element, request.text);
    case "press": return takeKeys(element), guardKeys(current), {};
    case "drag": return watchDrag(element), {};
    case "focus": return takeFocus(element), { isDone: true };
    case "upload": return (element.value = ""), request.files ? {} : announce(element);
    case "click": return guardClick(current, shown, request), {};
    case "check": return guardClick(current, shown, request), { before: surveyToggle(element) };
    default: return {};
  }
}

function announce(element) {
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  return { isDone: true };
}

function choose(select, wanted) {
  const options = [...select.options];
  const named = (name) => options.find((option) => option.value === name) ?? options.find((option) => tidy(option.label) === name);
  const chosen = wanted.map(named);
  if (!chosen.every(Boolean)) wait(`its options are ${JSON.stringify(options.slice(0, 20).map((option) => option.label))}`);
  if (!chosen.every(isEnabled)) wait("the option is disabled");
  for (const option of options) option.selected = chosen.includes(option);
  return announce(select);
}

function beginFill(field, text) {
  field.focus();
  if (PICKED.includes(field.type)) {
    // Through the prototype, or a framework that watches the property would see no change.
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, text);
    if (field.value !== text && field.value !== text.toLowerCase()) refuse("refuses that value");
    return announce(field);
  }
  if (field.type === "number" && Number.isNaN(Number(text))) refuse("takes only a number");
  if (field.select) field.select();
  else getSelection().selectAllChildren(field);
  if (!field.getRootNode().activeElement?.contains(field)) wait("it does not take the focus");
  guardText(current, field);
  return {};
}

function holdsFocus(element) {
  const focused = element.getRootNode().activeElement;
  return focused && (element.contains(focused) || (focused.isContentEditable && focused.contains(element)));
}

function takeFocus(element) {
  element.focus();
  if (!holdsFocus(element)) wait("it does not take the focus");
}

// Keys go to whatever has the focus. If the element will not take it, its document gets them, and
// not the field that had it before.
function takeKeys(element) {
  element.focus();
  if (holdsFocus(element)) return;
  document.activeElement?.blur();
  window.focus();
}
