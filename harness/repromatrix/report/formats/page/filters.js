// Makes every part of the page show only the cells that the filters leave.

const filters = document.getElementById("filters");
const cells = [...document.querySelectorAll(".cell")];
const resultOf = (cell) => data.results[cell.dataset.result];

function chosenFilters() {
  return [...new FormData(filters)].filter(([, value]) => value);
}

function fits(entry, [name, value]) {
  if (name === "repro") return entry.repro === value;
  if (name === "outcome") return entry.mark === value;
  const axis = name.slice("axis.".length);
  return entry.place[axis] === value || entry.ends?.[axis]?.includes(value);
}

let applied = null;
let matching = new Set();

function applyFilters() {
  const chosen = chosenFilters();
  if (applied === JSON.stringify(chosen)) return;
  applied = JSON.stringify(chosen);
  const matches = (result) => chosen.every((filter) => fits(result, filter));
  matching = new Set(data.results.filter(matches));
  filterGrids(chosen.length > 0);
  filterCauses();
  filterPlots();
  filterAdvice(chosen.filter(([name]) => name !== "repro"));
  for (const grid of testGrids) grid.showCells(matching);
  for (const entry of document.querySelectorAll("#legend li")) {
    const { mark } = entry.dataset;
    const hasMark = (result) => (mark === "fails-on-cpu" ? result.failsOnCpu : result.mark === mark);
    entry.querySelector(".count").textContent = [...matching].filter(hasMark).length;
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

// The scale stays, so that plots under different filters can be compared.
function filterPlots() {
  const isShown = (number) => matching.has(data.results[number]);
  for (const part of document.querySelectorAll(".plots [data-keys]")) {
    const numbers = part.dataset.keys.split(" ");
    const shown = part.matches(".series") ? numbers.some(isShown) : numbers.every(isShown);
    part.toggleAttribute("hidden", !shown);
  }
  for (const plot of document.querySelectorAll(".plots svg")) {
    plot.toggleAttribute("hidden", !plot.querySelector(".point:not([hidden])"));
    closeLegend(plot);
  }
  for (const plots of document.querySelectorAll(".plots")) {
    plots.hidden = !plots.querySelector("svg:not([hidden])");
  }
}

function closeLegend(plot) {
  const entries = [...plot.querySelectorAll(".series")];
  const lineOf = (entry) => Number(entry.querySelector("text").getAttribute("y"));
  for (const [at, entry] of entries.filter((each) => !each.hasAttribute("hidden")).entries()) {
    entry.setAttribute("transform", `translate(0 ${lineOf(entries[at]) - lineOf(entry)})`);
  }
}

// Advice cannot be narrowed, so it says that. A lock or a bisection of other cells goes.
function filterAdvice(chosen) {
  for (const note of document.querySelectorAll(".unfiltered")) note.hidden = !chosen.length;
  const isHeld = (entry, [name]) => Object.keys(entry.place).some((axis) => name === `axis.${axis}`);
  const isElsewhere = (entry) => chosen.some((each) => isHeld(entry, each) && !fits(entry, each));
  for (const block of document.querySelectorAll(".recommended")) {
    block.querySelector(".install").hidden = isElsewhere(resultOf(block));
    block.querySelector(".elsewhere").hidden = !isElsewhere(resultOf(block));
  }
  for (const search of document.querySelectorAll(".search")) {
    search.hidden = isElsewhere({ place: JSON.parse(search.dataset.place) });
  }
}

function membersOf(cause) {
  const all = cause.dataset.results.trim().split(" ").map((number) => data.results[number]);
  return all.filter((result) => matching.has(result));
}

function filterCauses() {
  for (const cause of document.querySelectorAll(".cause")) {
    const members = membersOf(cause);
    cause.hidden = !members.length;
    if (cause.hidden) continue;
    const repros = [...new Set(members.map((result) => result.repro))];
    // The cells of one cause may word it differently, so it quotes one that is on show.
    cause.querySelector(".title").textContent = members[0].why || "no reason recorded";
    const where = `${counted(members.length, "cell")} of ${repros.join(", ")}`;
    cause.querySelector(".where").textContent = where;
    cause.querySelector(".first").textContent = firstSeen(JSON.parse(cause.dataset.first), repros);
    listMembers(cause);
  }
  for (const section of document.querySelectorAll(".causes")) {
    section.hidden = !section.querySelector(".cause:not([hidden])");
  }
}

function firstSeen(releases, repros) {
  const agree = repros.every((repro) => releases[repro] === releases[repros[0]]);
  const named = repros.filter((repro) => releases[repro]);
  if (!named.length) return "";
  const each = named.map((repro) => `${releases[repro]} for ${repro}`);
  return `· first seen in ${agree ? releases[named[0]] : each.join(", and in ")}`;
}

// Only an open cause gets its list, since a report may have thousands of cells.
function listMembers(cause) {
  const members = cause.open ? membersOf(cause) : [];
  // Later findings may be troubles that the program survived.
  const findings = members.map((result) => result.diagnosis?.[0]).filter((x) => x && !x.harmless);
  const remedies = [...new Map(findings.map((x) => [x.id, x])).values()].map((x) =>
    element("p", {}, x.cause.replace(/\.?$/, ". "), element("b", {}, "Remedy: "), x.remedy),
  );
  cause.querySelector(".remedies").replaceChildren(...remedies);
  const byWording = new Map();
  for (const result of members) {
    const item = element("li", {}, linkTo(result, `${result.repro}: ${result.words}`));
    addTo(byWording, result.why, item);
  }
  const lists = [...byWording].map(([why, items]) =>
    element("div", {}, byWording.size > 1 && element("p", {}, why), element("ul", {}, ...items)),
  );
  cause.querySelector(".members").replaceChildren(...lists);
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
