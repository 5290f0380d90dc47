// The address, the panel and the keyboard.
// The address holds the filters and the open cell, and `followAddress` makes the page match it.

const dialog = document.getElementById("details");
const notice = document.getElementById("notice");
const byLink = new Map([...data.results, ...data.steps].map((entry) => [entry.link, entry]));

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
  clicked = { link, test: "test" in link.dataset ? Number(link.dataset.test) : null };
  visit(null, link.hash.slice(1));
});

// The panel

let opened = null;
let opener = null;
let clicked = null;

function showPanel(result) {
  if (result && result !== opened) {
    if (!opened) opener = clicked?.link;
    const parts = result.place ? describe(result, clicked?.test ?? null) : describeStep(result);
    document.getElementById("details-body").replaceChildren(...parts.filter(Boolean));
    if (!dialog.open) dialog.showModal();
    document.getElementById("details-title").focus();
    dialog.scrollTop = 0;
  } else if (!result && opened) {
    dialog.close();
    // A reader who came from outside the grids keeps their place.
    if (opener?.matches(":not(.cell)") && opener.checkVisibility()) opener.focus();
    else focusCell(cells.find((cell) => resultOf(cell) === opened));
  }
  opened = result ?? null;
  clicked = null;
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
