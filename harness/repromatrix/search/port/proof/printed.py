"""Read what a run printed as lines of words and numbers, less what tells only of its setting."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from repromatrix.search.port.proof.progress_bars import LONGEST_LINE, shown_lines
from repromatrix.text import strip_terminal_codes

_NUMBER = r"[-+]?(?:(?:\d+\.\d*|\.\d+|\d+)(?:[eE][-+]?\d{1,3})?|(?i:nan|inf)\b)"
_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "min": 60, "h": 3600}
_TIME_UNIT = r"[nuµμm]?s|secs?|(?:milli|micro)?seconds?|mins?|minutes?|h|hours?"
_TOKEN = re.compile(
    rf"\d+(?:\.\d+){{2,}}|(?P<number>{_NUMBER})"
    rf"(?:(?: (?!\w+(?: ?[=:]| -?\d)))?(?P<unit>{_TIME_UNIT})\b)?"
    r"|<\w+>|[^\W\d]\w*|\S"
)
_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,]\d+)?"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # numpy 2 shows the type of a scalar, and the shape of an array that it abridges.
        (r"\b(?:np|numpy)\.(?:u?int|float|longdouble|str_|bytes_)\d*\(([^()]*)\)", r"\1"),
        (r"\b(?:np|numpy)\.complex\d+(\([^()]*\))", r"\1"),
        (r"\b(?:np|numpy)\.(True|False)_", r"\1"),
        (r"(\.\.\..*\]),\s+shape=\([\d, ]+\)", r"\1"),
        (r"\b(?:Sharded)?DeviceArray\(", "Array("),
        (r",\s+(?:weak_type=True|grad_fn=<\w+>)", ""),
        (r"\bCpuDevice\(id=(\d+)\)|\bTFRT_CPU_(\d+)", r"cpu:\1\2"),
        # pandas has one class of index since 2.0, and a type for text since 3.0.
        (r"\b(?:U?Int|Float)64Index\(", "Index("),
        (r"(\bdtype(?:: |='))str\b", r"\1object"),
        (r"<class '(?:\w+\.)+", "<class '"),
        (r"(?<= at )0x[0-9a-fA-F]+|\b0x[57][0-9a-f]{11}\b", "<address>"),
        (r"<(?:\w+\.)+(\w+ object at )", r"<\1"),
        (r"(?:<environment>|<python>|<attempt>/tmp|/tmp/repromatrix-)[^\s'\",)]*", "<path>"),
        (r"\((?:default|main|tags/\S+), \w{3} +\d.*?\)|\| packaged by .*|\[(?:GCC|Clang) .*", ""),
        (rf"\b\w{{3}} \w{{3}} +\d\d? {_CLOCK} \d{{4}}", "<clock>"),
        (rf"(?<!\d{{4}}-\d\d-\d\d[ T])(?<![\d:]){_CLOCK}", "<clock>"),
    )
]
_WARNING = re.compile(r"\S.*:\d+: \w*(?:Warning|Deprecation): ")
_MOST_WARNING_LINES = 20
_LOGGED_WARNING = re.compile(r"[\d\s:.,/\[\]|-]*(?:WARN(?:ING)?|DEBUG)\b|[WEF]\d{4} \d\d:")
# The logging of compiled libraries, and the headings of our own notebook runner.
_NOT_THE_PROGRAMS = re.compile(r".{0,80}\.cc:\d+\] |--- cell \d")
_LOG_PREFIX = re.compile(r"^[IWEF]\d{4} [\d:.]+ +\d+ \S+:\d+\] |(?<=\.py):\d+")

_PYTEST_HEADER = re.compile(
    r"^=+ test session starts =+\n(?:.*\n){0,40}?(?:.*collected \d+ item.*|.*workers \[.*)\n", re.M
)
_PYTEST_SUMMARY = re.compile(
    r"^(?:=+ (?:warnings summary|short test summary|slowest|tests coverage|FAILURES|ERRORS|PASSES"
    r"|XFAILURES|XPASSES)|-+ (?:coverage|benchmark|generated))(?s:.*?)(?=^=* ?\d+ \w+.* in \d|\Z)"
    r"|^=* ?(?:\d+ [a-z ]+,? )+in [\d.]+ ?s(?:econds)?(?: \([\d:]+\))? ?=*$"
    r"|^-{70}\nRan \d+ tests? in .*\n\n.*|^={70}\n(?s:.*?)(?=^-{70}\nRan )",
    re.M,
)
_TEST_PROGRESS = re.compile(
    r"^[^\s:]++::[^\s\[]++(?:\[.*\])? |^\S+\.py |^test\w* \([\w.]+\)(?: \.\.\. |$)"
    r"|\[ *\d+%\]$|^\[gw\d+\] .*|\b(?:PASSED|FAILED)\b|\b(?:SKIPPED|XFAIL|XPASS)\b(?: \(.*)?"
)
_TEST_MARKS = re.compile(r"^[.sxXFE]+$|^\.+|^ok$|^skipped '.*")

# What only a clock or the host gives, and what may as well be a result, as in `time = 0.5`.
_LABEL_END = (
    r"(?:[ _](?:time|taken|spent|used|usage|was|is|m?s|secs?|(?:per|for) \w+)| ?\(\w+\))*\W*$"
)
_MEASURED = re.compile(
    r"(?:elapsed|(?-i:ETA)|(?:wall|run|cpu|compil\w*|train\w*|exec\w*|epoch|step)[ _]?"
    r"(?:time|clock)|fps|throughput|speedup|latency"
    rf"|per[ _]sec\w*|\w{{3}}/s(?:ec)?|\bsps|\bpid){_LABEL_END}",
    re.I,
)
_MEMORY = re.compile(rf"(?:memory|rss){_LABEL_END}", re.I)
_BYTES = re.compile(r"(?<![a-z])(?:[kmg]i?b|bytes)\b", re.I)
_MAY_BE_TIME = re.compile(
    rf"(?:(?<![a-z])(?:time|took|duration|sec(?:ond)?s?)|_m?s){_LABEL_END}", re.I
)
_RATE = re.compile(r" ?(?![kcm]?m/|rad/)\w+(?:/| per )(?:s|sec|second)\b")
_PER_STEP = re.compile(r"(?:/| per )(?:it|step|epoch|batch|loop|call|sample)")
_COUNTED = re.compile(r" [a-z]{3,}s\b(?! ?[=:]| -?\d)")
PLACEHOLDER = re.compile("<(?:address|clock|path|version)>")


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    start: int
    number: str | None = None
    unit: str | None = None
    is_measured: bool = False
    """Whether it surely tells of the host, as a rate does."""
    seconds: float | None = None
    """How long it is, if it may be a duration."""

    @property
    def is_decimal(self) -> bool:
        return "." in (self.number or "")


@dataclass(frozen=True)
class PrintedLine:
    place: int
    """Its number in the stream, or in a metric's series."""
    text: str
    is_warning: bool = False
    is_aside: bool = False
    """Whether a library may have said it: it is a warning, or on standard error."""

    @cached_property
    def tokens(self) -> list[Token]:
        tokens, after_number = [], 0
        for match in _TOKEN.finditer(self.text):
            tokens.append(_token(match, after_number))
            after_number = match.end() if match["number"] else after_number
        return tokens

    @cached_property
    def shape(self) -> tuple[str, ...]:
        """Its words, with `#` for each number."""
        return tuple("#" if each.number else each.text for each in self.tokens)

    @cached_property
    def largest(self) -> float:
        """The size of its largest decimal."""
        decimals = (each.number for each in self.tokens if each.number and each.is_decimal)
        return max((abs(float(each)) for each in decimals), default=0)


def read_lines(
    text: str, versions: Mapping[str, str], year: int, *, of_tests: bool, is_aside: bool
) -> list[PrintedLine]:
    """Return the lines that may tell of results. `versions` and `year` are those of the run."""
    text = text.replace("\r\n", "\n")
    if of_tests:
        text = strip_terminal_codes(text)
        for pattern in (_PYTEST_HEADER, _PYTEST_SUMMARY):
            text = pattern.sub(lambda found: "\n" * found[0].count("\n"), text)
    today = re.compile(
        rf"(?<![\d.]){year}[-/_]?[01]\d[-/_]?[0-3]\d(?:[ T_-](?:{_CLOCK}|[\d_-]{{4,8}}))?(?!\.?\d)"
    )
    version = _version_pattern(versions)
    lines = []
    shown = list(shown_lines(text))
    warnings = _places_of_warnings(shown)
    for place, line in _joined(_without_chatter(shown, of_tests)):
        if len(line) <= LONGEST_LINE:
            line = version.sub(lambda found: f"{found[1] or ''}<version>", line)
            line = today.sub("<clock>", line)
            for pattern, replacement in _REWRITES:
                line = pattern.sub(replacement, line)
        if line.strip():
            is_warning = place in warnings
            lines.append(PrintedLine(place, line.strip(), is_warning, is_aside or is_warning))
    return lines


def _places_of_warnings(lines: Sequence[tuple[int, str]]) -> set[int]:
    """A warning of Python's goes on up to the line of source that it quotes."""
    places: set[int] = set()
    for at, (place, line) in enumerate(lines):
        if _WARNING.match(line[:1000]):
            following = lines[at + 1 : at + _MOST_WARNING_LINES]
            end = next((n for n, x in following if re.match(r"  \S", x)), place)
            places.update(range(place, end + 1))
        elif _LOGGED_WARNING.match(line[:1000]):
            places.add(place)
    return places


def _without_chatter(lines: Sequence[tuple[int, str]], of_tests: bool) -> Iterator[tuple[int, str]]:
    follows_warning = False
    for place, line in lines:
        is_quote = follows_warning and line.startswith("  ")
        follows_warning = bool(_WARNING.match(line[:1000]))
        if is_quote or follows_warning or _NOT_THE_PROGRAMS.match(line):
            continue
        if len(line) <= LONGEST_LINE:
            line = _LOG_PREFIX.sub("", line)
            if of_tests:
                line = _TEST_MARKS.sub("", _TEST_PROGRESS.sub("", line).strip())
        yield place, line


def _joined(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Join the lines of an array, which is wrapped by the width of its numbers."""
    first, parts, depth = 0, list[str](), 0
    for place, line in lines:
        if parts and not (depth > 0 and line[:1] in ("", " ")):
            yield first, " ".join(parts)
            parts, depth = [], 0
        first = first if parts else place
        parts.append(line)
        depth += sum(map(line.count, "[(")) - sum(map(line.count, "])"))
    yield first, " ".join(parts)


def _version_pattern(versions: Mapping[str, str]) -> re.Pattern[str]:
    """Match the run's versions. One that looks like a number counts only after a telling word."""
    long = [re.escape(x) for x in versions.values() if x.count(".") > 1]
    words = "|".join(map(re.escape, ("version", *versions)))
    short = "|".join(map(re.escape, (*versions.values(), versions["python"].rpartition(".")[0])))
    return re.compile(
        rf"(?:((?i:\b(?:{words}))\W{{1,4}})(?:{short})|(?<![\d.])(?:{'|'.join(long) or '$^'}))"
        r"(?:\+\w+)?(?!\.?\d)"
    )


@lru_cache(maxsize=4096)
def _has_label(pattern: re.Pattern[str], before: str) -> bool:
    return bool(pattern.search(before))


def _token(match: re.Match[str], after_number: int) -> Token:
    number, unit, line = match["number"], match["unit"], match.string
    if number is None:
        return Token(match[0], match.start())
    # A label belongs to the number that comes next, and to no later one.
    before = line[max(after_number, match.start() - 40) : match.start()]
    is_measured = (
        _has_label(_MEASURED, before)
        or (_has_label(_MEMORY, before) and _BYTES.search(before + line[match.end() :][:7]))
        or _RATE.match(line, match.end())
        or (unit and (_PER_STEP.match(line, match.end()) or before.endswith((" in ", "took "))))
    )
    seconds = None
    if unit or (_has_label(_MAY_BE_TIME, before) and not _COUNTED.match(line, match.end())):
        name = "ms" if re.search(r"milli|(?<![a-z])ms\b", unit or before) else unit or ""
        seconds = float(number) * _SECONDS_IN.get(name, 1)
    return Token(match[0], match.start(), number, unit, bool(is_measured), seconds)
