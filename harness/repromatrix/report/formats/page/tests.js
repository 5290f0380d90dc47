// The grid of test by cell, and the tests in a cell's panel.
// Only what is on show is ever made, so that a suite of any size stays quick.

const FIRST = { causes: 15, patterns: 6, tests: 3, inPanel: 8 };
const MORE = 100;

const columnsByResult = new Map();
for (const suite of data.suites.filter(Boolean)) {
  for (const [at, column] of suite.columns.entries()) {
    Object.assign(column, { at, suite });
    columnsByResult.set(data.results[column.result], column);
  }
}

// The nodes of the first items, and a button that adds more. `wrap` puts the button in a row.
function paged(items, first, nodesOf, wordsFor, wrap) {
  // A button that hides one item would take as much room as the item.
  if (first && items.length <= first + 1) first = items.length;
  const nodes = items.slice(0, first).flatMap(nodesOf);
  const rest = items.slice(first);
  if (!rest.length) return nodes;
  const button = element("button", { type: "button", className: "more" }, wordsFor(rest.length));
  const holder = wrap(button);
  button.addEventListener("click", () => {
    const added = paged(rest, MORE, nodesOf, wordsFor, wrap);
    holder.replaceWith(...added);
    added[0].tabIndex = -1;
    added[0].focus({ preventScroll: true });
  });
  return [...nodes, holder];
}

function showMore(count, noun) {
  return `Show ${count > MORE + 1 ? `${MORE} of ` : ""}${counted(count, `more ${noun}`)}`;
}

// A long id wraps between its parts.
function breakable(id) {
  return id.split(/(?<=::|\/)|(?=\[)/).flatMap((part) => [part, element("wbr")]);
}

function addTo(groups, key, item) {
  if (!groups.has(key)) groups.set(key, []);
  groups.get(key).push(item);
}

// Each test's failures in a column, and the reason of each skip.
function remarksIn(column) {
  if (column.remarks) return column.remarks;
  column.remarks = { failures: new Map(), skips: new Map() };
  for (const [failure, tests] of column.failures) {
    for (const test of tests) addTo(column.remarks.failures, test, column.suite.failures[failure]);
  }
  for (const [reason, tests] of column.skips) {
    for (const test of tests) column.remarks.skips.set(test, reason);
  }
  return column.remarks;
}

function stateSwatch(letter) {
  return element("span", { className: `state is-${data.states[letter].name}` }, letter);
}

// The grid

class TestGrid {
  constructor(place) {
    this.place = place;
    this.suite = data.suites[place.dataset.suite];
    this.lowerCaseTests = this.suite.tests.map((test) => test.toLowerCase());
    this.search = place.querySelector("input");
    this.search.addEventListener("input", () => this.draw());
  }

  showCells(matching) {
    this.columns = this.suite.columns.filter((column) => matching.has(data.results[column.result]));
    this.leftOut = this.suite.leftOut.filter((number) => matching.has(data.results[number])).length;
    this.place.hidden = !this.columns.length;
    if (this.columns.length) this.draw();
  }

  draw() {
    this.sought = this.search.value.trim().toLowerCase();
    const causes = this.suite.causes.map((cause) => this.narrow(cause)).filter(Boolean);
    causes.sort((a, b) => b.size - a.size);
    const failing = new Set(causes.flatMap(({ patterns }) => [...patterns.values()].flat()));
    const others = this.testsThatDoNotFail();
    const more = (count) => showMore(count, "cause");
    const inBody = (button) => element("tbody", {}, this.wideRow("td", button));
    const parts = [
      this.head(),
      !this.sought && this.counts(),
      ...paged(causes, FIRST.causes, (cause) => this.causeRows(cause), more, inBody),
      others.size && this.otherRows(others),
    ];
    const box = this.place.querySelector(".scroll");
    box.replaceChildren(element("table", {}, ...parts));
    this.place.querySelector(".wider").hidden = box.scrollWidth <= box.clientWidth + 1;
    this.place.querySelector("output").value = this.inWords(failing.size, sizeOf(others));
    this.drawLegend([...causes.map((cause) => cause.patterns), others]);
  }

  inWords(failing, others) {
    if (!failing && !others) return this.sought ? "No test or error has this text." : "No test ran.";
    const found = `${counted(failing + others, "test")}${this.sought ? " found" : ""}`;
    const verb = failing === 1 ? "fails" : "fail";
    const fail = failing ? `of which ${failing.toLocaleString("en")} ${verb}` : "and none fails";
    const cells = `${failing ? "one or more of " : ""}these ${this.columns.length} cells`;
    const rest = this.leftOut ? ` Nothing ran in ${counted(this.leftOut, "other cell")}.` : "";
    return `${found}, ${fail} in ${this.columns.length > 1 ? cells : "this cell"}.${rest}`;
  }

  // Keeps the part of a cause that the filters and the search leave, and quotes that part.
  narrow(cause) {
    const example = this.suite.failures[cause.failure];
    const patterns = new Map();
    const titles = new Set();
    for (const [states, tests] of cause.rows) {
      const failsIn = this.columns.filter((column) => data.states[states[column.at]].fails);
      if (!failsIn.length) continue;
      const pattern = this.columns.map((column) => states[column.at]).join("");
      for (const test of tests) {
        const failures = failsIn.map((column) => failureLike(example, column, test));
        const found = this.isSought(test) ? failures : failures.filter((x) => this.mentions(x));
        for (const failure of found) titles.add(failure.title);
        if (found.length) addTo(patterns, pattern, test);
      }
    }
    return patterns.size ? { titles, patterns, size: sizeOf(patterns) } : null;
  }

  isSought(test) {
    return this.lowerCaseTests[test].includes(this.sought);
  }

  mentions(failure) {
    failure.lowerCase ??= `${failure.title}\n${failure.message ?? ""}`.toLowerCase();
    return failure.lowerCase.includes(this.sought);
  }

  testsThatDoNotFail() {
    const patterns = new Map();
    for (const test of this.suite.tests.keys()) {
      if (!this.isSought(test)) continue;
      addTo(patterns, this.columns.map((column) => column.states[test]).join(""), test);
    }
    for (const pattern of patterns.keys()) {
      const states = [...pattern].map((letter) => data.states[letter]);
      // A file that failed to import elsewhere is no test of these cells.
      const isFile = states.some(({ name }) => name === "collected");
      if (isFile || states.some((state) => state.fails)) patterns.delete(pattern);
    }
    return patterns;
  }

  // A row for each axis on which the suite's cells differ, and one of links to the cells.
  head() {
    const results = this.columns.map((column) => data.results[column.result]);
    const all = this.suite.columns.map((column) => data.results[column.result]);
    const rows = [];
    let above = results.map(() => "");
    for (const [axis, , name] of data.axes) {
      if (new Set(all.map((result) => result.place[axis])).size < 2) continue;
      const labelOf = (result) => [result.labels[axis], ...(result.ends[axis] ?? [])].join("\n");
      above = results.map((result, at) => `${above[at]}|${labelOf(result)}`);
      const row = element("tr", {}, element("th", { scope: "row", className: "axis" }, name));
      for (const [at, result] of results.entries()) {
        if (above[at] === above[at - 1]) row.lastChild.colSpan += 1;
        else row.append(element("th", { scope: "col", title: labelOf(result) }, labelOf(result)));
      }
      rows.push(row);
    }
    const links = results.map((result) => {
      const { glyph, meaning } = data.marks[result.mark];
      const label = `${result.words}: ${meaning}`;
      const link = Object.assign(linkTo(result, glyph), { ariaLabel: label, title: label });
      link.className = `swatch ${result.mark}`;
      return element("th", { scope: "col" }, link);
    });
    const corner = element("th", { scope: "row", className: "axis" }, "the whole cell");
    return element("thead", {}, ...rows, element("tr", {}, corner, ...links));
  }

  counts() {
    const rows = this.suite.counted.map((letter) => {
      const { words, fails } = data.states[letter];
      const numbers = this.columns.map(({ counts }) => {
        const className = counts[letter] ? (fails ? "failures" : "") : "none";
        return element("td", { className }, (counts[letter] ?? 0).toLocaleString("en"));
      });
      return element("tr", {}, element("th", { scope: "row", className: "axis" }, words), ...numbers);
    });
    return element("tbody", { className: "counts" }, ...rows);
  }

  causeRows({ titles, patterns, size }) {
    const [title] = titles;
    const alike = titles.size > 1 ? `, with ${counted(titles.size - 1, "similar message")}` : "";
    const heading = this.heading(title, counted(size, "test") + alike);
    return element("tbody", { className: "test-cause" }, heading, ...this.rows(patterns));
  }

  otherRows(patterns) {
    const heading = this.heading("No failure in these cells", counted(sizeOf(patterns), "test"));
    const show = () => "Show them";
    const inRow = (button) => this.wideRow("td", button);
    const rows = paged([patterns], this.sought ? 1 : 0, (all) => this.rows(all), show, inRow);
    return element("tbody", { className: "test-others" }, heading, ...rows);
  }

  // Tests with the same states in every cell stand together, and the first few speak for the rest.
  rows(patterns) {
    const inRow = (button) => this.wideRow("td", button);
    const alike = (count) => `${showMore(count, "test")} with the same results`;
    const unlike = () => "Show tests with other results";
    const rowsOf = ([pattern, tests]) =>
      paged(tests, FIRST.tests, (test) => this.row(test, pattern), alike, inRow);
    const largestFirst = [...patterns].sort((a, b) => b[1].length - a[1].length);
    return paged(largestFirst, FIRST.patterns, rowsOf, unlike, inRow);
  }

  row(test, pattern) {
    const slots = this.columns.map((column, at) => {
      const result = data.results[column.result];
      const { name, words } = data.states[pattern[at]];
      const label = `${result.words}: ${words}`;
      const properties = { className: `state is-${name}`, ariaLabel: label, title: label };
      // The keyboard opens the cells from the heading, and is spared a stop at every letter.
      const link = Object.assign(linkTo(result, pattern[at]), properties, { tabIndex: -1 });
      link.dataset.test = test;
      return element("td", {}, link);
    });
    const id = breakable(this.suite.tests[test]);
    const name = element("th", { scope: "row", className: "test" }, ...id);
    return element("tr", {}, name, ...slots);
  }

  heading(title, size) {
    const count = element("span", { className: "muted" }, size);
    return this.wideRow("th", element("b", {}, title), " ", count);
  }

  wideRow(tag, ...content) {
    const slot = element(tag, { colSpan: this.columns.length + 1, className: "wide" });
    slot.append(element("div", {}, ...content));
    return element("tr", {}, slot);
  }

  drawLegend(groups) {
    const used = new Set(groups.flatMap((patterns) => [...patterns.keys()]).join(""));
    const entries = Object.entries(data.states)
      .filter(([letter]) => used.has(letter))
      .map(([letter, { words }]) => element("li", {}, stateSwatch(letter), ` ${words}`));
    this.place.querySelector(".chips").replaceChildren(...entries);
  }
}

function sizeOf(patterns) {
  return [...patterns.values()].reduce((size, tests) => size + tests.length, 0);
}

// A test can fail twice, as in its call and its teardown, and each has a cause of its own.
function failureLike(example, column, test) {
  const failures = remarksIn(column).failures.get(test);
  if (failures.includes(example)) return example;
  return failures.find((x) => x.type === example.type && x.when === example.when) ?? failures[0];
}

const testGrids = [...document.querySelectorAll(".tests")].map((place) => new TestGrid(place));

// The panel

function testList(suite, tests) {
  const inItem = (content) => element("li", {}, content);
  const more = (count) => showMore(count, "test");
  const items = paged(tests, FIRST.inPanel, (test) => inItem(suite.tests[test]), more, inItem);
  return element("ul", { className: "test-list" }, ...items);
}

function testGroups(suite, groups, noun) {
  const largestFirst = [...groups].sort((a, b) => b[1].length - a[1].length);
  const group = ([title, tests]) =>
    element("div", {}, element("p", {}, title), testList(suite, tests));
  const more = (count) => showMore(count, noun);
  const nodes = paged(largestFirst, FIRST.inPanel, group, more, (x) => element("p", {}, x));
  return nodes.length ? element("div", {}, ...nodes) : null;
}

// What became of the test whose letter was clicked.
function oneTest(result, test) {
  const column = columnsByResult.get(result);
  if (!column || test === null) return null;
  const { failures, skips } = remarksIn(column);
  const letter = column.states[test];
  const state = [data.states[letter].words, skips.get(test)].filter(Boolean).join(": ");
  const errors = (failures.get(test) ?? []).flatMap(({ title, type, message, frame, when }) => [
    element("pre", {}, type ? `${type}: ${message}` : title),
    facts([["In", frame], ["During", when !== "call" && when]]),
  ]);
  const line = element("p", {}, stateSwatch(letter), ` ${state}`);
  return titled(column.suite.tests[test], line, ...errors);
}

function testsOf(result) {
  const column = columnsByResult.get(result);
  if (!column) return null;
  const { suite } = column;
  const failures = new Map();
  for (const [failure, tests] of column.failures) {
    for (const test of tests) addTo(failures, suite.failures[failure].title, test);
  }
  const skips = column.skips.map(([reason, tests]) => [reason || "No reason was given", tests]);
  const listed = Object.entries(data.states)
    .filter(([letter, { name, fails }]) => column.counts[letter] && !fails && name !== "skipped")
    .map(([letter, { words }]) => {
      const tests = [...suite.tests.keys()].filter((test) => column.states[test] === letter);
      return folded(words[0].toUpperCase() + words.slice(1), testList(suite, tests));
    });
  return titled(
    "Tests",
    element("p", {}, `${column.countsInWords}.`),
    testGroups(suite, failures, "error"),
    folded("Skipped", testGroups(suite, skips, "reason")),
    ...listed,
  );
}
