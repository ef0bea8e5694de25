"use strict";
const [list, rest, search, filter, shown, more] =
  ["rows", "rest", "search", "filter", "shown", "more"].map((id) => document.getElementById(id));
const PAGE = 200;
const rows = [...list.children, ...rest.content.children];
// Read before any row is searched, and only once: that takes a moment in a large report.
let texts;
let matches = [];

function select() {
  const status = filter.querySelector(":checked").value;
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length) texts ??= rows.map((row) => row.textContent.toLowerCase());
  const hasStatus = (row) =>
    status === "all" || (status === "flaky" ? row.hasAttribute("data-flaky") : row.className === status);
  matches = rows.filter((row, at) => hasStatus(row) && words.every((word) => texts[at].includes(word)));
  list.replaceChildren();
  extend();
}

function extend() {
  const from = list.childElementCount;
  list.append(...matches.slice(from, from + PAGE));
  more.hidden = list.childElementCount === matches.length;
  shown.textContent = matches.length ? `Showing ${list.childElementCount} of ${matches.length}` : "No test matches";
}

search.addEventListener("input", select);
filter.addEventListener("change", select);
more.addEventListener("click", extend);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});
search.hidden = false;
select();
