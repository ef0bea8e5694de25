// All that a reader has chosen lives in the address, after the `#`. The page only ever shows what
// the address says, so a reload, Back and a shared link cannot disagree with the controls.

const DEFAULTS = { view: "tests", status: "all", q: "", test: null, path: "", file: null, line: null };

const byId = (id) => document.getElementById(id);

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, usual]) => [key, given.get(key) ?? usual]);
  return Object.fromEntries(entries);
}

/** The address of the page with these choices changed. */
function addressWith(changes) {
  const choices = Object.entries({ ...readAddress(), ...changes });
  const made = new URLSearchParams(choices.filter(([key, value]) => value !== DEFAULTS[key]));
  return "#" + made.toString().replaceAll("%3A", ":").replaceAll("%2F", "/");
}

function go(changes) {
  history.pushState(null, "", addressWith(changes));
  showAddress();
}

/** A search is one step of the history, however many keys it takes. */
function searchFor(key, text, changes) {
  if (readAddress()[key] === "") history.pushState(null, "", addressWith({ ...changes, [key]: text }));
  else history.replaceState(null, "", addressWith({ ...changes, [key]: text }));
  showAddress();
}

/** Cargo writes a crate's name with `-` and Rust with `_`, so a search takes them for the same. */
const folded = (text) => text.toLowerCase().replaceAll("-", "_");

/** A function that says whether some folded text has all the words of `query`. */
function matcher(query) {
  const words = folded(query).split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.includes(word));
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
