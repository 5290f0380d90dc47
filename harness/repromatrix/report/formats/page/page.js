// Filters, the panel and the keyboard. Follows details.js in one script.
// The address holds the filters and the open cell, and `followAddress` makes the page match it.

const dialog = document.getElementById("details");
const filters = document.getElementById("filters");
const notice = document.getElementById("notice");
const cells = [...document.querySelectorAll(".cell")];
const resultOf = (cell) => data.results[cell.dataset.result];
const byLink = new Map(data.results.map((result) => [result.link, result]));

// The address and the history

// Each entry of the history knows how many steps lie between it and the page with no panel.
let steps = 0;
// Going back takes a moment, and what the reader does meanwhile has to wait for it.
let goingBack = null;
let arrived = null;

async function visit(query, link = null) {
  if (goingBack) await goingBack;
  const hash = link ? `#${link}` : "";
  query ??= location.search;
  if (query === location.search && hash === location.hash) return followAddress();
  history.pushState({ steps: link ? steps + 1 : 0 }, "", location.pathname + query + hash);
  followAddress();
}

// Closing undoes the steps that opened the panel, so that they do not pile up in the history.
function closePanel() {
  if (goingBack) return;
  if (!steps || steps >= history.length) return dropLink();
  showPanel(null);
  goingBack = new Promise((resolve) => (arrived = resolve));
  history.go(-steps);
}

function dropLink() {
  history.replaceState({ steps: 0 }, "", location.pathname + location.search);
  followAddress();
}

window.addEventListener("popstate", () => {
  // An entry with no state is new: the reader has typed or pasted a link.
  if (!history.state) history.replaceState({ steps: location.hash ? steps + 1 : 0 }, "");
  if (!goingBack) return followAddress();
  goingBack = null;
  dropLink();
  arrived();
});

function followAddress() {
  steps = history.state.steps;
  const problems = [];
  const asked = new URLSearchParams(location.search);
  for (const select of filters.querySelectorAll("select")) {
    const value = asked.get(select.name) ?? "";
    const exists = [...select.options].some((option) => option.value === value);
    select.value = exists ? value : "";
    if (!exists) problems.push(`This report has no ${select.ariaLabel} “${value}” to filter by.`);
  }
  applyFilters();
  const link = location.hash.slice(1);
  if (link && !byLink.has(link)) {
    problems.push(`This report has no cell “${link}”. The link may come from another run.`);
  }
  notice.textContent = problems.join(" ");
  showPanel(byLink.get(link));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  visit(null, link.hash.slice(1));
});

// The panel

let opened = null;
let opener = null;

function showPanel(result) {
  if (result && result !== opened) {
    if (!opened) opener = document.activeElement;
    document.getElementById("details-body").replaceChildren(...describe(result));
    if (!dialog.open) dialog.showModal();
    document.getElementById("details-title").focus();
    dialog.scrollTop = 0;
  } else if (!result && opened) {
    dialog.close();
    // A reader who came from a cause's list keeps their place in it.
    if (opener?.closest(".members") && opener.checkVisibility()) opener.focus();
    else focusCell(cells.find((cell) => resultOf(cell) === opened));
  }
  opened = result ?? null;
}

function focusCell(cell) {
  if (!cell || cell.matches(".filtered")) return;
  cell.closest("details")?.setAttribute("open", "");
  setTabStop(cell.closest("table"), cell);
  cell.focus();
}

document.getElementById("close").addEventListener("click", closePanel);
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  closePanel();
});
// A browser may close the panel without asking, as after several presses of Escape.
dialog.addEventListener("close", () => opened && !dialog.open && closePanel());

const isOutside = (event) =>
  event.target === dialog && event.clientX < dialog.getBoundingClientRect().left;
let pressedOutside = false;
let firstClickInPanel = false;

document.addEventListener("mousedown", (event) => {
  pressedOutside = isOutside(event);
  if (event.detail === 1) firstClickInPanel = dialog.open;
  else if (dialog.open && !firstClickInPanel) event.preventDefault();
  // A press on the backdrop would take the focus out of the panel.
  if (pressedOutside) event.preventDefault();
});
dialog.addEventListener(
  "click",
  (event) => {
    // A double click on a cell opens the panel, and then lands on it.
    if (event.detail > 1 && !firstClickInPanel) {
      event.preventDefault();
      event.stopPropagation();
    } else if (pressedOutside && isOutside(event)) closePanel();
  },
  { capture: true },
);

// Tab goes round inside the panel. Left alone, it would leave for the browser's own controls.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Tab" || !dialog.open) return;
  const stops = [...dialog.querySelectorAll("a, button, summary, [tabindex='0']")].filter((stop) =>
    stop.matches("summary, :not(details:not([open]) *)"),
  );
  const [from, to] = event.shiftKey ? [stops[0], stops.at(-1)] : [stops.at(-1), stops[0]];
  if (event.target !== from && event.target !== dialog && dialog.contains(event.target)) return;
  event.preventDefault();
  to.focus();
});

// Filters

function chosenFilters() {
  return [...new FormData(filters)].filter(([, value]) => value);
}

function valueOf(result, name) {
  if (name.startsWith("axis.")) return result.place[name.slice("axis.".length)];
  return name === "repro" ? result.repro : result.mark;
}

let applied = null;
let matching = new Set();

function applyFilters() {
  const chosen = chosenFilters();
  if (applied === JSON.stringify(chosen)) return;
  applied = JSON.stringify(chosen);
  const matches = (result) => chosen.every(([name, value]) => valueOf(result, name) === value);
  matching = new Set(data.results.filter(matches));
  filterGrids(chosen.length > 0);
  filterCauses();
  for (const entry of document.querySelectorAll("#legend li")) {
    const count = [...matching].filter((result) => result.mark === entry.dataset.mark).length;
    entry.querySelector(".count").textContent = count;
  }
  document.getElementById("shown").value = `${matching.size} of ${data.results.length} cells`;
  document.getElementById("no-match").hidden = matching.size > 0 || !chosen.length;
}

function filterGrids(isNarrowed) {
  for (const cell of cells) cell.classList.toggle("filtered", !matching.has(resultOf(cell)));
  for (const part of document.querySelectorAll(".grid tbody tr, .grid, .repro")) {
    part.hidden = !part.querySelector(".cell:not(.filtered)");
  }
  for (const table of document.querySelectorAll(".grid table")) {
    setTabStop(table, table.querySelector(".cell:not(.filtered)"));
  }
  // A grid in which nothing ran unfolds where it costs no height, or where the filters leave no other.
  const isWide = matchMedia("(min-width: 1000px)").matches;
  for (const grid of document.querySelectorAll("details.grid")) {
    const isBesideResults = grid.parentNode.querySelector("div.grid:not([hidden])");
    const hasChecks = grid.querySelector(".stack-loads, .stack-broken");
    grid.open = isBesideResults ? isWide : isNarrowed || (isWide && hasChecks);
  }
}

function membersOf(cause) {
  const all = cause.dataset.results.trim().split(" ").map((number) => data.results[number]);
  return all.filter((result) => matching.has(result));
}

function filterCauses() {
  for (const cause of document.querySelectorAll(".cause")) {
    const members = membersOf(cause);
    const repros = [...new Set(members.map((result) => result.repro))].join(", ");
    const count = `${members.length.toLocaleString("en")} cell${members.length === 1 ? "" : "s"}`;
    cause.hidden = !members.length;
    cause.querySelector(".where").textContent = `${count} of ${repros}`;
    listMembers(cause);
  }
  for (const section of document.querySelectorAll(".causes")) {
    section.hidden = !section.querySelector(".cause:not([hidden])");
  }
}

// Only an open cause gets its list, since a report may have thousands of cells.
function listMembers(cause) {
  const items = (cause.open ? membersOf(cause) : []).map((result) =>
    element("li", {}, linkTo(result, `${result.repro}: ${result.words}`)),
  );
  cause.querySelector(".members").replaceChildren(...items);
}

for (const cause of document.querySelectorAll(".cause")) {
  cause.addEventListener("toggle", () => listMembers(cause));
}

filters.addEventListener("change", () => {
  const query = String(new URLSearchParams(chosenFilters()));
  visit(query && `?${query}`);
});
filters.addEventListener("reset", (event) => {
  event.preventDefault();
  visit("");
});

// The grids

// Each grid is one stop for Tab, and the arrows move inside it.
function setTabStop(table, stop) {
  for (const cell of table.querySelectorAll(".cell")) cell.tabIndex = cell === stop ? 0 : -1;
}

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

document.addEventListener("keydown", (event) => {
  const step = ARROWS[event.key];
  if (!step || event.altKey || event.metaKey || !event.target.matches(".cell")) return;
  event.preventDefault();
  const table = event.target.closest("table");
  let row = event.target.closest("tr").rowIndex;
  let column = event.target.closest("td").cellIndex;
  for (let slot; (slot = table.rows[(row += step[0])]?.cells[(column += step[1])]); ) {
    const next = slot.querySelector(".cell:not(.filtered)");
    if (next) return focusCell(next);
  }
});

document.addEventListener("mouseover", ({ target }) => {
  if (!target.matches(".cell")) return;
  target.title = [target.getAttribute("aria-label"), resultOf(target).why].join("\n").trim();
});

for (const command of document.querySelectorAll(".command")) addCopyButton(command);
filters.hidden = false;
if (!history.state) history.replaceState({ steps: 0 }, "");
followAddress();
