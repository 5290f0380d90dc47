// Filters, links to cells and the keyboard. Follows details.js in one script.

const dialog = document.getElementById("details");
const filters = document.getElementById("filters");
const cells = [...document.querySelectorAll(".cell")];
const resultOf = (cell) => data.results[cell.dataset.result];
const byLink = new Map(data.results.map((result) => [result.link, result]));
let opened = null;

function followAddress() {
  const result = byLink.get(location.hash.slice(1));
  if (!result) return dialog.close();
  opened = result;
  document.getElementById("details-body").replaceChildren(...describe(result));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

dialog.addEventListener("close", () => {
  // The event is queued, so another cell may have been opened since.
  if (dialog.open) return;
  if (location.hash.slice(1) === opened.link) {
    history.replaceState(null, "", location.pathname + location.search);
  }
  if (!document.activeElement.closest("main")) {
    cells.find((cell) => resultOf(cell) === opened)?.focus();
  }
});
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());

function chosenFilters() {
  return [...new FormData(filters)].filter(([, value]) => value);
}

function applyFilters() {
  const chosen = chosenFilters();
  const valueOf = (result, name) => {
    if (name.startsWith("axis.")) return result.place[name.slice("axis.".length)];
    return name === "repro" ? result.repro : result.mark;
  };
  const matches = (result) => chosen.every(([name, value]) => valueOf(result, name) === value);
  for (const cell of cells) cell.classList.toggle("filtered", !matches(resultOf(cell)));
  for (const part of document.querySelectorAll("tbody tr, .scroll, .repro")) {
    part.hidden = !part.querySelector(".cell:not(.filtered)");
  }
  for (const cause of document.querySelectorAll(".cause")) {
    cause.hidden = !membersOf(cause).some(matches);
  }
  for (const section of document.querySelectorAll(".causes")) {
    section.hidden = !section.querySelector(".cause:not([hidden])");
  }
  for (const table of document.querySelectorAll("table")) {
    setTabStop(table, table.querySelector(".cell:not(.filtered)"));
  }
  const count = data.results.filter(matches).length;
  document.getElementById("shown").value = `${count} of ${data.results.length} cells`;
}

function onFilterChange() {
  const query = String(new URLSearchParams(chosenFilters()));
  history.replaceState(null, "", location.pathname + (query && `?${query}`));
  applyFilters();
}

filters.addEventListener("change", onFilterChange);
// A form announces its reset before it has cleared its fields.
filters.addEventListener("reset", () => setTimeout(onFilterChange));

function membersOf(cause) {
  return cause.dataset.results.trim().split(" ").map((number) => data.results[number]);
}

for (const cause of document.querySelectorAll(".cause")) {
  const fill = () => {
    const list = cause.querySelector(".members");
    for (const result of membersOf(cause)) {
      list.append(element("li", {}, linkTo(result, `${result.repro}: ${result.words}`)));
    }
  };
  cause.addEventListener("toggle", fill, { once: true });
}

// Each grid is one stop for Tab, and the arrows move inside it.
function setTabStop(table, stop) {
  for (const cell of table.querySelectorAll(".cell")) cell.tabIndex = cell === stop ? 0 : -1;
}

const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

document.addEventListener("keydown", (event) => {
  const step = STEPS[event.key];
  if (!step || event.altKey || event.metaKey || !event.target.matches(".cell")) return;
  event.preventDefault();
  const table = event.target.closest("table");
  let row = event.target.closest("tr").rowIndex;
  let column = event.target.closest("td").cellIndex;
  for (let slot; (slot = table.rows[(row += step[0])]?.cells[(column += step[1])]); ) {
    const next = slot.querySelector(".cell:not(.filtered)");
    if (next) {
      setTabStop(table, next);
      return next.focus();
    }
  }
});

document.addEventListener("mouseover", ({ target }) => {
  if (!target.matches(".cell")) return;
  target.title = [target.getAttribute("aria-label"), resultOf(target).why].join("\n").trim();
});

const asked = new URLSearchParams(location.search);
for (const select of filters.querySelectorAll("select")) {
  const value = asked.get(select.name);
  if ([...select.options].some((option) => option.value === value)) select.value = value;
}
filters.hidden = false;
applyFilters();
window.addEventListener("hashchange", followAddress);
followAddress();
