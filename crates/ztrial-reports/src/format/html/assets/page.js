// Chooses the view, and starts the page.

function showAddress() {
  const choices = readAddress();
  const sections = [...document.querySelectorAll("main > section")];
  if (!sections.some((section) => section.id === choices.view)) return correctAddress({ view: "tests" });
  for (const section of sections) section.hidden = section.id !== choices.view;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.href = addressWith({ view: tab.dataset.view, test: null, file: null, line: null });
    tab.ariaCurrent = tab.dataset.view === choices.view ? "page" : null;
  }
  if (choices.view === "tests") showTests(choices);
  if (choices.view === "coverage") showCoverage(choices);
}

/** Changes the address without a step in the history. */
function correctAddress(changes) {
  history.replaceState(null, "", addressWith(changes));
  showAddress();
}

document.addEventListener("keydown", (event) => {
  const search = [...document.querySelectorAll("input[type=search]")].find((input) => input.offsetParent);
  if (event.key === "/" && search && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

document.documentElement.classList.add("has-scripts");
addEventListener("hashchange", showAddress);
// A browser may put its own memory of the controls back as it returns to the page.
addEventListener("pageshow", showAddress);
showAddress();
