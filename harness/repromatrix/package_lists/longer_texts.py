"""Find the package list in a longer text: a whole issue, `pip show`, or a framework's report.

A report is what `jax.print_environment_info()`, torch's `collect_env` or a library's
`show_versions()` prints.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from repromatrix.diagnosis.distributions import curated
from repromatrix.errors import InputError
from repromatrix.frameworks import framework_of
from repromatrix.package_lists import tables
from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import ListText, NoteKind, printable

_Parser = Callable[[str, Collector], None]
_Rows = dict[int, str]
"""Rows are the lines of one list by their numbers, each as a parser of that list takes it."""

_MAX_CANDIDATES = 30
_NAME = r"[A-Za-z][\w.-]{0,99}+"
_VERSION = (
    r"\d++(?>(?:\.\d++)*)(?>(?:\.?(?:a|b|rc|post|dev)\d++)*)(?:\+[a-z\d]++(?>(?:\.[a-z\d]++)*))?"
)
_DOTTED = rf"(?=\d++\.\d){_VERSION}"
_NOT_A_PACKAGE = re.compile(
    r"python\d?|cuda|cudnn|nccl|driver|ubuntu|debian|centos|fedora|windows|macos|os|linux|kernel"
    r"|gcc|clang|conda|version|platform|loss|epoch|step|time|(?:os-)?release|commit|git|docker|node"
    r"|libhdf5|libnetcdf|geos|gdal|proj|mkl|(?:open)?blas|llvm|rocm|glibc",
    re.IGNORECASE,
)
_PROSE = re.compile(r"(?:^|\s)[A-Za-z']++,?(?: [A-Za-z']++,?){3}|^Traceback \(|^[A-Z][\w ]++:$")
# As in "numpy   : 1.26.4", "- `flax` version: 0.8.2" and "PyTorch version (GPU?): 2.2.1 (True)".
_ASIDE = r"(?: \([^()]{0,40}+\))?"
_FIELD = re.compile(
    rf"(?:[-*] )?[`*]{{0,2}}({_NAME})[`*]{{0,2}}( version)?{_ASIDE}\s*+:\s++v?({_DOTTED}){_ASIDE}",
    re.IGNORECASE,
)
_IN_LONG_FORM = ("bitsandbytes", "diffusers", "huggingface_hub", "peft", "safetensors", "xformers")
_POLARS_HEADING = re.compile(r"-++Optional dependencies-++")
_TAGGED = re.compile(r"\[(pip3?|conda)\] ++([\w.-]++==\S++$|\S++ ++\d.*)")
_SHOWN = re.compile(r"(name|version|editable project location): ++(\S.*)", re.IGNORECASE)
_FROZEN = re.compile(
    rf"(?:[-*] )?((?>(?:{_NAME}(?:\[[\w,-]++\])?(?:[=><~]=|===)\d\S*+ *+)+)(?:[;#].*)?"
    rf"|(?:-[efi]|--find-links|--(?:extra-)?index-url) \S++|git\+\S++|{_NAME} @ \S++)"
)
# A web page may join the rows, and the next paragraph to the last of them.
_CELLS = r"[\w~-][\w.-]{0,99}+[ \t]++\d[^\sA-Z]*+"
_PIP_ROW = re.compile(rf"(?:[-*] )?({_CELLS}(?:[ \t]++(?:/|[A-Z]:\\).*)?)(?:[A-Z][a-z].*)?")
_JOINED_ROWS = re.compile(
    rf"(?>(?: ++(?:Editable project location|Location|-++(?!\S)))*)"
    rf"(?>(?: ++{_CELLS}(?: ++/\S++)?)*)"
)
_ANY_CONDA_ROW = re.compile(r"[\w.-]++[ \t]++\d\S*+[ \t]++\S++(?:[ \t]++\S++)?")
_PYTHONS = (
    re.compile(r"(?im)^[^\w\n]{0,20}+python(?: version)?[ \t]*+:[ \t]*+(3\.\d{1,2})\b"),
    re.compile(r"\bpython(?: version)?[ :=v]{0,3}(3\.\d{1,2})(?!\d)", re.IGNORECASE),
)
_CUDA = re.compile(r"\bcuda(?: version| used to build \w++)?[ :=v]{0,3}(1\d)\b", re.IGNORECASE)
# The kinds of row, each one letter, so that a pattern can find their runs.
_FREEZE, _PIP, _CONDA, _BARE_NAME, _COMMENT, _OTHER = "fpcn#-"
# A bare name is a package only between two pins, since "Thanks" looks the same.
_RUN = re.compile(f"{_FREEZE}++(?>(?:{_BARE_NAME}++{_FREEZE}++)*)|{_PIP}++|{_CONDA}++")


@dataclass(frozen=True)
class _FoundList:
    text: str
    first: int
    last: int
    pins: dict[str, str]


def is_more_than_a_list(text: str) -> bool:
    """Tell whether a text has sentences in it, or the fields of a report."""
    lines = [line.strip() for line in text.split("\n")]
    has_prose = any(_PROSE.search(line.partition("#")[0][:500]) for line in lines)
    return has_prose or any(_reports(lines))


def read_longer_text(raw: str, source: ListText, parse: _Parser, collector: Collector) -> bool:
    """Read the writer's own list, and tell whether there is one. `source` has no prompts."""

    def say(what: str) -> None:
        collector.note(f"{printable(source.name)}: {what}.", NoteKind.LINES_TAKEN)

    def mention(what: str, *patterns: re.Pattern[str]) -> str | None:
        for match in filter(None, (pattern.search(raw) for pattern in patterns)):
            line = raw.count("\n", 0, match.start(1)) + 1
            say(f"{what} {match[1]} is taken from line {line}")
            return match[1]
        return None

    lines = [line.strip() for line in source.text.split("\n")]
    found: list[_FoundList] = []
    for candidates in (_fenced(raw, source.text), _reports(lines), _runs(lines)):
        for rows in islice(candidates, _MAX_CANDIDATES):
            is_new = not any(each.first <= min(rows) <= each.last for each in found)
            if is_new and (candidate := _tried(rows, parse)):
                found.append(candidate)
    if not found:
        return False
    found.sort(key=lambda each: each.first)
    # The writer's list comes before those of the replies, and a lone line is often a suggestion.
    main = max(found, key=lambda each: (len(each.pins) > 1, any(map(framework_of, each.pins))))
    pins: dict[str, str] = {}
    for each in (main, *(other for other in found if other is not main)):
        first, last = each.first, each.last
        span = f"lines {first} to {last}" if last > first else f"line {last}"
        shared = pins.keys() & each.pins.keys()
        if each is main or (shared and all(pins[key] == each.pins[key] for key in shared)):
            say(f"the packages are taken from {span}")
            parse(each.text, collector)
            pins |= each.pins
        else:
            collector.note(f"{source.at(first)}: another list, {span}, is left out.")
    collector.python = collector.python or mention("Python", *_PYTHONS)
    if not collector.finish().cuda_by_package:
        collector.cuda = mention("CUDA", _CUDA)
    return True


def _tried(rows: _Rows, parse: _Parser) -> _FoundList | None:
    text = "\n".join(rows.get(number, "") for number in range(1, max(rows) + 1))
    try:
        parse(text, trial := Collector())
    except InputError:
        return None
    pins = dict(trial.finish().pins)
    is_list = pins and not all(map(_NOT_A_PACKAGE.fullmatch, pins))
    return _FoundList(text, min(rows), max(rows), pins) if is_list else None


def _fenced(raw: str, text: str) -> Iterator[_Rows]:
    """Yield each Markdown code block, which may hold a list in any format."""
    lines = text.split("\n")
    fences = [n for n, line in enumerate(raw.split("\n"), 1) if line.lstrip().startswith("```")]
    for start, end in zip(fences[::2], fences[1::2], strict=False):
        rows = {n: lines[n - 1] for n in range(start, end) if lines[n - 1].strip()}
        if rows and not _NOT_A_PACKAGE.fullmatch(rows[min(rows)].split()[0]):
            yield rows


def _reports(lines: list[str]) -> Iterator[_Rows]:
    tagged = [(n, match) for n, line in enumerate(lines, 1) if (match := _TAGGED.match(line))]
    pip = {n: match[2] for n, match in tagged if match[1] != "conda"}
    conda = {n: match[2] for n, match in tagged if match[1] == "conda"}
    yield from filter(None, [pip or conda])
    yield from _split_at_repeats(dict(_fields(lines)))
    yield from _split_at_repeats(_shown(lines))


def _fields(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Yield lines such as `jax: 0.4.30` and `PyTorch version: 2.2.0`, as pins."""
    if any(map(_POLARS_HEADING.fullmatch, lines)):
        lines = [x if ":" in x else re.sub(r"  ++|$", ": ", x, count=1) for x in lines]
    for _, group in groupby(enumerate(lines, 1), key=lambda x: ":" in x[1] or not x[1].strip("-=")):
        run = dict(group)
        fields = {n: match for n, line in run.items() if (match := _FIELD.fullmatch(line))}
        names = {n: name for n, match in fields.items() if (name := _package_in(match))}
        has_python = any(map(_PYTHONS[0].match, run.values()))
        # Any `key: 1.0` looks like a field, so something must show that these are packages.
        is_report = has_python or sum(bool(curated(fields[n][1])) for n in names) > 1
        if is_report or any(map(framework_of, names.values())):
            yield from ((n, f"{name}=={fields[n][3]}") for n, name in names.items())


def _package_in(field: re.Match[str]) -> str | None:
    """Return the package that a field names, which most reports call by its module."""
    name = re.sub("^pytorch$", "torch", field[1].lower())
    if _NOT_A_PACKAGE.fullmatch(name):
        return None
    if known := curated(field[1]) or curated(name):
        return known[0]
    # The reports give the versions of compilers and drivers in the longer form.
    return name if framework_of(name) or name in _IN_LONG_FORM or not field[2] else None


def _shown(lines: list[str]) -> _Rows:
    """Return the packages in the output of `pip show`."""
    rows: _Rows = {}
    name = ""
    for number, line in enumerate(lines, start=1):
        if not (match := _SHOWN.fullmatch(line)):
            name = "" if line else name
        elif match[1].lower() == "name":
            name = match[2] if re.fullmatch(_NAME, match[2]) else ""
        elif match[1].lower() == "version":
            rows |= {number: f"{name}=={match[2]}"} if name else {}
        elif rows:
            rows[next(reversed(rows))] = f"-e {match[2]}"
    return rows


def _split_at_repeats(rows: _Rows) -> Iterator[_Rows]:
    """Begin another list where a package comes again, as it does in a reply."""
    current: _Rows = {}
    names: set[str] = set()
    for number, row in rows.items():
        if (name := row.partition("==")[0]) in names:
            yield current
            current, names = {}, set()
        current[number] = row
        names.add(name)
    yield from filter(None, [current])


def _runs(lines: list[str]) -> Iterator[_Rows]:
    """Yield each run of lines that are rows of one kind."""
    rows: list[tuple[int, str]] = []
    kinds: list[str] = []
    for number, line in enumerate(lines, start=1):
        kind, text = _row(line, kinds[-1] if kinds else _OTHER)
        if kind != _COMMENT and line.strip("- \t"):
            rows.append((number, text))
            kinds.append(kind)
    for run in _RUN.finditer("".join(kinds)):
        found = dict(rows[run.start() : run.end()])
        # Two words in a sentence of their own, such as "Figure 2.1", look like a row too.
        if _PIP in run[0] and not tables.PIP_HEADING.match(found[min(found)]):
            found = {n: x for n, x in found.items() if not _NOT_A_PACKAGE.fullmatch(x.split()[0])}
            if not any(framework_of(row.split()[0].lower()) for row in found.values()):
                continue
        yield found


def _row(line: str, before: str) -> tuple[str, str]:
    """Return the kind of list that a line belongs to, if any, and its part of that list."""
    if heading := tables.PIP_HEADING.search(line):
        joined = _JOINED_ROWS.match(line, heading.end())
        return _PIP, line[heading.start() : joined.end() if joined else heading.end()]
    if heading := tables.CONDA_HEADING.search(line):
        return _CONDA, line[heading.start() :]
    if line.startswith("#"):
        return _COMMENT, ""
    if tables.CONDA_ROW.match(line) or (before == _CONDA and _ANY_CONDA_ROW.fullmatch(line)):
        return _CONDA, line
    if row := _FROZEN.fullmatch(line):
        return _FREEZE, row[1]
    if re.fullmatch(r"[a-z][\w.-]*+", line):
        return _BARE_NAME, line
    return (_PIP, row[1]) if (row := _PIP_ROW.fullmatch(line)) else (_OTHER, "")
