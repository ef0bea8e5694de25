// Long text in a row's details: where it opens, how it expands, and how it prints.

/** A test's last words are the ones that tell how it ended. Folded text has no height to scroll. */
function scrollOutputToEnd(container) {
  for (const output of container.querySelectorAll("details[open] > dl .output.clipped")) {
    output.scrollTop = output.scrollHeight;
  }
}

// `toggle` does not bubble.
byId("rows").addEventListener("toggle", (event) => scrollOutputToEnd(event.target), { capture: true });

byId("rows").addEventListener("click", ({ target: button }) => {
  if (!button.matches(".expand")) return;
  const block = button.previousElementSibling;
  const isClipped = block.classList.toggle("clipped");
  button.dataset.label ??= button.textContent;
  button.textContent = isClipped ? button.dataset.label : "Show less";
  button.setAttribute("aria-expanded", String(!isClipped));
  if (isClipped) {
    scrollOutputToEnd(block.parentElement);
    button.scrollIntoView({ block: "nearest" });
  }
});

// Paper cannot be unfolded.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  const folds = "#rows > :is(.failed, .unavailable, :has(.attempt)) details, #unmeasured";
  openedForPrint = [...document.querySelectorAll(folds)].filter((details) => !details.open);
  for (const details of openedForPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of openedForPrint) details.open = false;
});
