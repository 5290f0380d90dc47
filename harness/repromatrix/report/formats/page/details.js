// The panel for one cell, or for one step of a bisection. Text only ever enters the page as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function linkTo(result, text) {
  return element("a", { href: `#${result.link}` }, text);
}

function facts(pairs) {
  const list = element("dl");
  for (const [name, value] of pairs) {
    if (value) list.append(element("dt", {}, name), element("dd", {}, value));
  }
  return list.children.length ? list : null;
}

function titled(title, ...parts) {
  return parts.some(Boolean) && element("div", {}, element("h3", {}, title), ...parts);
}

function folded(title, content, open = false) {
  return content && element("details", { open }, element("summary", {}, title), content);
}

// Its lines stay whole, so it scrolls, and the keyboard has to reach it for that.
function listing(text) {
  return text && element("pre", { className: "listing", tabIndex: 0 }, text);
}

async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    return true;
  } catch {
    // A page that is served over plain HTTP has no `navigator.clipboard`.
    getSelection().selectAllChildren(source);
    return document.execCommand("copy");
  }
}

function addCopyButton(holder) {
  const button = element("button", { type: "button", ariaLive: "polite" }, "Copy");
  button.addEventListener("click", async () => {
    button.textContent = (await copy(holder.querySelector("pre"))) ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (button.textContent = "Copy"), 3000);
  });
  holder.append(button);
  return holder;
}

function command(text) {
  return addCopyButton(element("div", { className: "command" }, element("pre", {}, text)));
}

function note(text) {
  return element("p", { className: "muted" }, text);
}

function rerun(entry) {
  if (!entry.rerun) return null;
  return titled(
    "Run it again",
    note("With repromatrix installed, in the study's folder:"),
    command(entry.rerun),
    ...(entry.needs ?? []).map(note),
  );
}

function log(result) {
  const text = data.texts[result.files?.log];
  if (text) return folded("Log", listing(text), result.mark !== "pass");
  return result.noLog && titled("Log", element("p", {}, result.noLog));
}

function lock(result) {
  const text = data.texts[result.files?.lock];
  if (!text) return null;
  const href = `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`;
  const link = element("a", { href, download: result.lockFile }, "Download this lock");
  const { install } = result;
  let how = ".";
  if (install?.lock_file) how = ` as ${result.lockFile}, and run this beside it:`;
  else if (install) how = ". It cannot rebuild the cell alone, so run this in the study's folder:";
  const parts = [
    element("p", {}, link, how),
    install && command(install.command),
    ...(install?.notes ?? []).map(note),
    result.conda_packages && note("The lock leaves out the packages from conda-forge."),
    result.cuda_libraries === "image" && note("The CUDA libraries come from the base image."),
    !result.measured && note("The program was not run with this lock."),
    listing(text),
  ];
  return folded("Lock, and how to install it", element("div", { className: "lock" }, ...parts));
}

function verdict({ mark }) {
  const { glyph, meaning } = data.marks[mark];
  const swatch = element("span", { className: `swatch ${mark}`, ariaHidden: "true" }, glyph);
  return element("p", {}, swatch, " ", element("b", {}, meaning));
}

function onCpu(result) {
  const twin = data.results[result.onCpu];
  if (!twin) return null;
  const passes = twin.mark === "pass" || twin.mark === "control";
  return titled(
    passes ? "The same versions on the CPU" : "The same versions fail on the CPU",
    verdict(twin),
    twin.why && element("p", {}, twin.why),
    element("p", {}, linkTo(twin, twin.words)),
  );
}

// Fewest axes changed, then fewest steps along them. A CPU control is not green.
function nearestPass(result) {
  let nearest = null;
  let least = Infinity;
  for (const other of data.results) {
    if (other.mark !== "pass" || other.repro !== result.repro) continue;
    let distance = 0;
    for (const [axis, values] of data.axes) {
      const [here, there] = [result, other].map((each) => values.indexOf(each.place[axis] ?? ""));
      if (here !== there) distance += 1000 + Math.abs(here - there);
    }
    if (distance < least) [nearest, least] = [other, distance];
  }
  return nearest;
}

// Python and its packages. The system libraries that come with conda's would bury them.
function versionsOf(result) {
  const versions = data.packageSets[result.packages].map(([name, version]) => [
    name,
    Object.hasOwn(result.conda_packages ?? {}, name) ? `${version} (conda-forge)` : version,
  ]);
  return new Map(versions);
}

function differences(result) {
  const green = result.mark === "pass" || result.mark === "control" ? null : nearestPass(result);
  if (!green) return null;
  const [theirs, ours] = [green, result].map(versionsOf);
  const link = element("p", {}, "It passes on ", linkTo(green, green.words), ".");
  // Packages explain nothing of a cell that was not tried.
  if (!result.measured || !theirs.size || !ours.size) return titled("Nearest passing cell", link);
  const changed = [...new Set([...theirs.keys(), ...ours.keys()])]
    .sort()
    // The packages that the study varies are the likeliest cause, so they come first.
    .sort((a, b) => Object.hasOwn(result.place, b) - Object.hasOwn(result.place, a))
    .filter((name) => theirs.get(name) !== ours.get(name))
    .map((name) => [name, theirs.get(name) ?? "absent", ours.get(name) ?? "absent"]);
  if (green.python && result.python && green.python !== result.python) {
    changed.unshift(["Python", green.python, result.python]);
  }
  const th = (scope) => (text) => element("th", { scope }, text);
  const columns = ["Package", "Passing cell", `This cell (${data.marks[result.mark].meaning})`];
  const rows = changed.map(([name, ...versions]) =>
    element("tr", {}, th("row")(name), ...versions.map((text) => element("td", {}, text))),
  );
  const table = element(
    "table",
    { className: "differences" },
    element("thead", {}, element("tr", {}, ...columns.map(th("col")))),
    element("tbody", {}, ...rows),
  );
  const same = element("p", {}, "Both have the same Python packages.");
  return titled("Differences from the nearest passing cell", link, rows.length ? table : same);
}

function finding({ cause, remedy, source, harmless }) {
  const cited = /^https?:\/\/\S+$/.test(source ?? "")
    ? element("a", { href: source, rel: "noreferrer" }, source)
    : source;
  return facts([[harmless ? "Harmless" : "Cause", cause], ["Remedy", remedy], ["Source", cited]]);
}

function conditions(result) {
  const machine = result.hardware;
  const failures = `${result.failed_attempts ?? 0} of ${result.attempts} failed`;
  const ends = Object.entries(result.ends).map(([axis, words]) => `${axis} ${words.join(" and ")}`);
  return facts([
    ["Asked for as", ends.join(", ")],
    ["Ran on", result.device?.toUpperCase()],
    ["Machine", machine && `${machine.cpu}, ${machine.cores} cores, ${machine.platform}`],
    ["GPU", result.place.GPU],
    ["Python", result.python],
    ["Backend", result.backend],
    ["Base image", [result.base_image, result.base_digest].filter(Boolean).join(" ")],
    ["CUDA libraries from", result.cuda_libraries],
    ["Dependencies as of", result.as_of?.slice(0, 10)],
    ["Finished", result.finished?.replace("T", " ").replace(/\.\d+/, "").replace("Z", " UTC")],
    ["Attempts", result.attempts > 1 && failures],
  ]);
}

function preflight({ reason, libraries, backend, finished }) {
  return titled(
    "Checked with no GPU",
    element("p", {}, reason),
    facts([...Object.entries(libraries ?? {}), ["Backend", backend], ["On", finished?.slice(0, 10)]]),
  );
}

function buildTools(result) {
  const pins = (tools) => Object.entries(tools).map((pin) => pin.join(" ")).join(", ");
  const builds = Object.entries(result.build_tools ?? {});
  return facts(builds.map(([name, tools]) => [name === "." ? "the project" : name, pins(tools)]));
}

function numbers(result) {
  const isTimed = result.seconds && !Object.hasOwn(result.metrics ?? {}, "time");
  const of = result.attempts > 1 ? `the mean of ${result.attempts} attempts` : "one attempt";
  const caveat = isTimed && note(`The time is rough: it is ${of}, with imports.`);
  return titled("Numbers", facts(result.numbers), caveat);
}

function heading(entry) {
  return [
    element("h2", { id: "details-title", tabIndex: -1 }, entry.repro),
    element("p", {}, linkTo(entry, entry.words)),
    verdict(entry),
  ];
}

// The reason is left out where it is only the start of the error.
function reasonAndError(reason, error, between = []) {
  const message = error && element("pre", {}, `${error.type}: ${error.message}`);
  const words = (text) => text?.replace(/\s+/g, " ");
  const repeatsError = message && words(message.textContent).startsWith(words(reason));
  return [
    reason && !repeatsError && element("p", {}, reason),
    ...between,
    error && titled("Error", message, facts([["Test", error.test], ["In", error.frame]])),
  ];
}

function describe(result, test) {
  const table = (name) => facts(Object.entries(result[name] ?? {}));
  const reason = result.mark === "control" ? `It ${result.why}.` : result.reason;
  const notes = (result.notes ?? []).map((line) => element("p", {}, line));
  const ownTest = oneTest(result, test);
  return [
    ...heading(result),
    // The cell's error is that of one failing test, which may not be the one that was clicked.
    ...(ownTest ? [ownTest, ...notes] : reasonAndError(reason, result.error, notes)),
    onCpu(result),
    result.preflight && preflight(result.preflight),
    testsOf(result),
    titled("Diagnosis", ...(result.diagnosis ?? []).map(finding)),
    differences(result),
    numbers(result),
    rerun(result),
    lock(result),
    titled("Conditions", conditions(result)),
    log(result),
    folded("Packages", facts(data.packageSets[result.packages])),
    folded("From conda-forge", table("conda_packages")),
    folded("Build tools", buildTools(result)),
    folded("Loaded libraries", table("loaded_libraries")),
    folded("Dockerfile", listing(data.texts[result.files?.dockerfile])),
  ];
}

function describeStep(step) {
  const samples = step.samples ?? [];
  const error = samples.find((sample) => sample.error)?.error ?? step.sought;
  const failures = samples.filter((sample) => sample.outcome !== "pass").length;
  const cell = data.results[step.sameCell];
  const toCell = cell && element("p", {}, linkTo(cell, cell.words), " has the log and the lock.");
  const side = step.side ? ` It is the ${step.side} side of the boundary.` : "";
  return [
    ...heading(step),
    element("p", {}, `This is a step of a bisection.${side}`),
    ...reasonAndError(step.reason, error),
    !cell && !error && !step.reason && step.outcome !== "pass" && note("Its error was not kept."),
    facts([
      ["Attempts", samples.length > 1 && `${failures} of ${samples.length} failed`],
      ...Object.entries(samples[0]?.metrics ?? {}),
    ]),
    cell && titled("The cell with these versions", verdict(cell), toCell),
    titled("What the bisection found", element("p", {}, step.summary)),
    rerun(step),
  ];
}
