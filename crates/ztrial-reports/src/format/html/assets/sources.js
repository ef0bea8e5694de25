// The coverage: the table of files, or one file's source with its lines marked.

const files = JSON.parse(byId("file-data").textContent).map(([path, totals, source, hits]) => ({
  path,
  totals,
  source,
  hits,
}));
let drawnFile;

function filesFound(query) {
  const fits = matcher(query);
  return files.filter((file) => fits(folded(file.path)));
}

function showCoverage({ path, file: chosen, line }) {
  const file = files.find((file) => file.path === chosen);
  byId("overview").hidden = Boolean(file);
  byId("source").hidden = !file;
  if (file) return showSource(file, line);
  showTable(path);
  if (chosen !== null) byId("files-shown").prepend(`This report has no file “${chosen}”. `);
}

function showTable(query) {
  if (byId("file-search").value !== query) byId("file-search").value = query;
  const matches = new Set(filesFound(query));
  [...byId("files").tBodies[0].rows].forEach((row, at) => (row.hidden = !matches.has(files[at])));

  const fits = matcher(query);
  const unmeasured = [...document.querySelectorAll("#unmeasured li")];
  for (const item of unmeasured) item.hidden = !fits(folded(item.textContent));
  let status = `Showing ${matches.size} of ${counted(files.length, "measured file")}`;
  const others = unmeasured.filter((item) => !item.hidden).length;
  if (query.trim() !== "" && others > 0) status += `; under “Not measured”, ${others} more`;
  byId("files-shown").textContent = status;
}

function showSource(file, line) {
  byId("all-files").href = addressWith({ file: null, line: null });
  if (drawnFile !== file) drawSource(file);
  byId("lines").querySelector(".linked")?.classList.remove("linked");
  const linked = byId("lines").children[line - 1];
  if (linked) {
    linked.classList.add("linked");
    linked.scrollIntoView({ block: "center" });
  } else {
    scrollTo(0, 0);
    byId("source-path").focus({ preventScroll: true });
  }
}

function drawSource(file) {
  drawnFile = file;
  byId("source-path").textContent = file.path;
  byId("source-totals").textContent = file.totals + (file.source === null ? " Its text could not be read." : "");
  // rustc ends a line only at a line feed.
  const texts = file.source?.replace(/\r?\n$/, "").split(/\r?\n/) ?? [];
  const start = addressWith({ path: "", line: null });
  const lines = document.createDocumentFragment();
  texts.forEach((text, at) => {
    const hits = file.hits[at + 1];
    const className = hits === undefined ? "" : hits > 0 ? "ran" : "missed";
    const number = element("a", { href: `${start}&line=${at + 1}`, tabIndex: -1 }, String(at + 1));
    const count = element("small", {}, hits === undefined ? "" : `${SHORT_NUMBER.format(hits)}×`);
    lines.append(element("div", { className }, number, count, element("code", {}, text)));
  });
  byId("lines").replaceChildren(lines);
  byId("next-gap").hidden = gapsOf(file).length === 0 || texts.length === 0;
}

const SHORT_NUMBER = new Intl.NumberFormat("en", { notation: "compact" });

/** The first line of each stretch that did not run. */
function gapsOf({ hits }) {
  const numbers = Object.keys(hits).map(Number);
  return numbers.filter((number, at) => hits[number] === 0 && hits[numbers[at - 1]] !== 0);
}

byId("next-gap")?.addEventListener("click", () => {
  const gaps = gapsOf(drawnFile);
  const next = gaps.find((number) => number > Number(readAddress().line)) ?? gaps[0];
  correctAddress({ line: String(next) });
});
byId("file-search")?.addEventListener("input", ({ target }) => searchFor("path", target.value, { file: null }));
