// The list of tests. It shows a stretch of the rows that fit the filter and the search.

const PAGE = 200;
const list = byId("rows");
const firstItems = [...list.children];
const rows = JSON.parse(byId("row-data").textContent).map(([address, status, isFlaky, said, markup], at) => ({
  address,
  status,
  isFlaky,
  said,
  markup,
  item: firstItems[at],
  searchText: undefined,
}));

/** The rows that fit, the stretch of them that is in the list, and the choices that gave them. */
const shown = { matches: [], from: 0, to: 0, status: null, q: null };

function showTests({ status, q, test }) {
  const radio = [...byId("filter").elements].find((input) => input.value === status);
  if (!radio) return correctAddress({ status: "all" });
  radio.checked = true;
  if (byId("search").value !== q) byId("search").value = q;

  if (status !== shown.status || q !== shown.q) {
    Object.assign(shown, { matches: found(q).filter((row) => hasStatus(row, status)), status, q });
    showPage(0);
  }
  list.querySelector(".linked")?.classList.remove("linked");
  describeList();
  if (test !== null) revealRow(test);
}

function hasStatus(row, status) {
  return status === "all" || (status === "flaky" ? row.isFlaky : row.status === status);
}

function found(query) {
  if (query.trim() === "") return rows;
  const fits = matcher(query);
  return rows.filter((row) => fits((row.searchText ??= folded(`${row.address}\n${row.said}`))));
}

function itemOf(row) {
  row.item ??= element("template", { innerHTML: row.markup }).content.firstChild;
  if (!row.link) {
    row.link = element("a", { className: "permalink", ariaLabel: `Link to ${row.address}` }, "#");
    row.item.append(row.link);
  }
  row.link.href = addressWith({ view: "tests", test: row.address });
  return row.item;
}

function showPage(number) {
  shown.from = number * PAGE;
  shown.to = Math.min(shown.from + PAGE, shown.matches.length);
  list.replaceChildren(...shown.matches.slice(shown.from, shown.to).map(itemOf));
  scrollOutputToEnd(list);
}

function revealRow(address) {
  const at = shown.matches.findIndex((row) => row.address === address);
  if (at < 0) {
    // A link to a row ranks above a filter that would hide it.
    if (rows.some((row) => row.address === address)) return correctAddress({ status: "all", q: "" });
    return byId("shown").prepend(`This report has no test “${address}”. `);
  }
  if (at < shown.from || at >= shown.to) {
    showPage(Math.floor(at / PAGE));
    describeList();
  }
  const { item } = shown.matches[at];
  item.classList.add("linked");
  item.querySelector("details")?.setAttribute("open", "");
  item.scrollIntoView();
  focusOn(item);
}

const focusOn = (item) => item.querySelector("summary, .permalink").focus({ preventScroll: true });

function describeList() {
  const { matches, from, to } = shown;
  byId("earlier").hidden = from === 0;
  byId("more").hidden = to === matches.length;
  if (matches.length === 0) return byId("shown").replaceChildren(...whyEmpty());
  const stretch = from === 0 ? `${to}` : `${from + 1} to ${to}`;
  byId("shown").textContent = `Showing ${stretch} of ${matches.length}`;
}

function whyEmpty() {
  const { status, q } = shown;
  const link = (changes, text) => element("a", { href: addressWith({ test: null, ...changes }) }, text);
  const hasQuery = q.trim() !== "";
  const kind = status === "all" ? "test" : `${status} test`;
  const parts = [hasQuery ? `No ${kind} matches “${q.trim()}”. ` : `There is no ${kind}. `];

  const hidden = found(q).length;
  if (hidden > 0) {
    const which = hasQuery ? "matching test" : "other test";
    parts.push(`The “${status}” filter hides ${counted(hidden, which)}. `);
    parts.push(link({ status: "all" }, "Clear the filter"));
  } else if (hasQuery) {
    const fileCount = filesFound(q).length;
    if (fileCount === 0) parts.push(link({ q: "" }, "Clear the search"));
    else parts.push(link({ view: "coverage", path: q, file: null }, `See ${counted(fileCount, "matching file")}`));
  }
  return parts;
}

// The focus goes on to the new rows, since the button moves away or goes altogether.
byId("more").addEventListener("click", () => {
  const items = shown.matches.slice(shown.to, shown.to + PAGE).map(itemOf);
  shown.to += items.length;
  list.append(...items);
  describeList();
  focusOn(items[0]);
  items[0].scrollIntoView({ block: "nearest" });
});

byId("earlier").addEventListener("click", () => {
  const items = shown.matches.slice(shown.from - PAGE, shown.from).map(itemOf);
  shown.from -= items.length;
  list.prepend(...items);
  describeList();
  focusOn(items.at(-1));
  items.at(-1).scrollIntoView({ block: "center" });
});

byId("search").addEventListener("input", ({ target }) => searchFor("q", target.value, { test: null }));
byId("filter").addEventListener("change", ({ target }) => go({ status: target.value, test: null }));
