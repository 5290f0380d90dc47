"""Find where a file spells each package's range, which the readers of package lists do not keep."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from packaging.utils import canonicalize_name

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda import add_conda_packages, parse_spec
from repromatrix.package_lists.model import SourceLine
from repromatrix.package_lists.programs import HEADER
from repromatrix.resolve.environment import name_of
from repromatrix.resolve.setup_call import (
    SetupCall,
    Value,
    flattened,
    parse_setup_cfg,
    parse_setup_py,
    without_comment,
)
from repromatrix.search.port.requirements.ranges import Dialect
from repromatrix.study.axes import PYTHON

VERSION_FILES = (".python-version", "runtime.txt", ".tool-versions")
_SPACE = r"[^\S\n]*"
_CLAUSE = rf"(?:===|[=~!<>]=|[<>=]){_SPACE}v?\d[\w.*+!-]*"
_RANGE = rf"{_CLAUSE}(?:{_SPACE},{_SPACE}{_CLAUSE})*"
_REQUIREMENT = re.compile(
    rf"(?P<name>[A-Za-z0-9][\w.-]*+)(?:{_SPACE}\[[^\]\n]*\])?(?P<bare>)"
    rf"(?:{_SPACE}\(?{_SPACE}(?P<range>{_RANGE}){_SPACE}\)?)?{_SPACE}(?:;(?P<marker>.*))?"
)
_CONDA_SPEC = re.compile(r"(?:[\w./-]+::)?[\w.-]++(?P<bare>) *(?P<range>[=<>!~\d][^\n]*)?")
_ASSIGNED = re.compile(r"""(?m)([A-Za-z_-]+)(?: *=(?!=)|['"] *:)(?= *(?:[\[({'"A-Za-z]|$))""")
_TOML_STRING = r'''"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|"(?:\\.|[^"\\\n])*"|'[^'\n]*\''''
_TOML_WORD = r"""[\w-]+|"[^"\n]*"|'[^'\n]*'"""
_TOML_KEY = rf"(?:{_TOML_WORD})(?:{_SPACE}\.{_SPACE}(?:{_TOML_WORD}))*"
_TOML = re.compile(
    rf"#.*|(?P<key>{_TOML_KEY}){_SPACE}=|(?P<string>{_TOML_STRING})|[\w.:+-]+|(?P<sign>[][{{}}])"
)
_TOML_HEADING = re.compile(rf"\[\[?{_SPACE}({_TOML_KEY}){_SPACE}\]\]?")
# Keys are joined by a slash here, since a package's name may have dots.
_MAIN_ARRAY = re.compile(r"(?:project/)?dependencies|tool/flit/metadata/requires")
_OTHER_ARRAY = re.compile(
    r"(?:project/optional-dependencies|dependency-groups|tool/pdm/dev-dependencies"
    r"|tool/flit/metadata/requires-extra)/[^/]+|tool/uv/(?:constraint|override|dev)-dependencies"
    r"|tool/hatch/envs/[^/]+/(?:extra-)?dependencies"
)
_PYTHON_KEY = re.compile(r"(?:project/|tool/flit/metadata/)?requires-python")
_TABLE_ENTRY = re.compile(
    r"(?:(?P<main>tool/poetry/dependencies|packages)|dev-packages|tool/poetry/dev-dependencies"
    r"|tool/poetry/group/[^/]+/dependencies)/(?P<name>[^/]+)(?P<long>/version)?"
)

Span = tuple[int, int]


class EntryForm(Enum):
    """How an entry is written, and so how one is added after it."""

    LINE = auto()
    STRING = auto()
    KEY = auto()


@dataclass(frozen=True)
class Declaration:
    name: str
    range: Span
    """It is empty where no version is named."""
    entry: Span
    """The whole entry, with its quotes or its key."""
    form: EntryForm = EntryForm.LINE
    dialect: Dialect = Dialect.PIP
    marker: str = ""
    pythons: str = ""
    """Poetry's range of the Pythons that it is for."""
    is_main: bool = False
    """Whether an entry that is put after it is always required."""


def declarations(path: Path, text: str) -> list[Declaration]:
    """Raises ValueError, or a parser's own error, for a file that cannot be read."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    # This keeps every position.
    text = text.replace("\r\n", " \n").replace("\r", "\n").replace("\ufeff", " ")
    if path.name in VERSION_FILES:
        found = re.search(r"(?m)^ *(?:c?python[ @-]*)?(3\.\d[\d.]*)(?!\S)", text)
        spans = [found.span(1)] if found else []
        return [Declaration(PYTHON, x, x, dialect=Dialect.BARE) for x in spans]
    if path.name == "setup.py":
        call = parse_setup_py(lines, path.parent)
        return list(_in_setup(call, text)) if call else []
    if path.name == "setup.cfg":
        return list(_in_setup(parse_setup_cfg(lines), text))
    if path.suffix == ".py":
        return list(_in_toml(_header_alone(text)))
    if path.name in ("pyproject.toml", "Pipfile"):
        return list(_in_toml(text))
    if path.suffix.lower() in (".yml", ".yaml"):
        return list(_in_environment(text))
    if path.suffix.lower() in (".toml", ".ipynb", ".sh") or "dockerfile" in path.name.lower():
        return []
    entries = re.finditer(rf"(?m)^{_SPACE}(\w.*?){_SPACE}(?:(?<=\s)#.*)?$", text)
    return [x for entry in entries for x in _requirement(text, entry.span(1), is_main=True)]


def _requirement(text: str, span: Span, *, is_main: bool) -> Iterator[Declaration]:
    if not (found := _REQUIREMENT.fullmatch(text, *span)):
        return
    start, end = span
    is_quoted = text[start - 1 : start] in ("'", '"') and text[end : end + 1] == text[start - 1]
    yield Declaration(
        canonicalize_name(found["name"]),
        found.span("range" if found["range"] else "bare"),
        (start - 1, end + 1) if is_quoted else span,
        EntryForm.STRING if is_quoted else EntryForm.LINE,
        marker=(found["marker"] or "").replace("\\", "").strip(),
        is_main=is_main,
    )


def _in_setup(call: SetupCall, text: str) -> Iterator[Declaration]:
    """Find the literals that the reader took for requirements."""
    arguments = call.arguments
    extras = arguments.get("extras_require")
    lists: list[tuple[Value, str | None]] = [(arguments.get("install_requires"), None)]
    lists += [(arguments.get("tests_require"), "")]
    if isinstance(extras, dict):
        lists += [(value, key.partition(":")[2]) for key, value in extras.items()]
    code = re.sub(r"(?m)(?:^|(?<=\s))#.*", lambda comment: " " * len(comment[0]), text)
    seen = set()
    for value, marker in lists:
        items = (x for item in flattened(value) if isinstance(item, str) for x in item.split("\n"))
        for item in filter(None, map(without_comment, items)):
            spans = _literals(item, code)
            # A bare name may be a keyword or a module too, and only its list tells which.
            if spans[1:] and _REQUIREMENT.fullmatch(item) and not re.search("[=<>]", item):
                spans = [x for x in spans if _is_in_requirements(code, x[0])]
            for span in (x for x in spans if x not in seen):
                seen.add(span)
                is_main = marker is None and _is_in_requirements(code, span[0], "install")
                for each in _requirement(code, span, is_main=is_main):
                    yield replace(each, marker=each.marker or marker or "")
    if isinstance(allowed := arguments.get("python_requires"), str) and allowed.strip():
        yield from (Declaration(PYTHON, x, x) for x in _literals(allowed.strip(), code)[:1])


def _literals(item: str, code: str) -> list[Span]:
    pattern = (
        rf"""(?m)(?:^|['";]|(?<![=<>!~])=){_SPACE}({re.escape(item)})(?={_SPACE}(?:$|['";]))"""
    )
    return [found.span(1) for found in re.finditer(pattern, code)]


def _is_in_requirements(code: str, position: int, kind: str = "") -> bool:
    """Tell by the name that was last assigned to, or by the section, what a literal is."""
    names = re.findall(_ASSIGNED, code[:position])
    last = names[-1].lower() if names else ""
    if kind:
        return bool(re.search("req|dep", last)) and not re.search("extra|test|setup|dev|doc", last)
    return bool(re.search("req|dep|extra", last)) and "setup" not in last


def _header_alone(text: str) -> str:
    """Blank all of a script but its header's TOML."""
    if not (header := HEADER.search(re.sub(r"\A (# /// script)", r"\n\1", text))):
        return ""
    return " " * header.start(1) + re.sub(r"(?m)^#", " ", header[1])


@dataclass(frozen=True)
class _String:
    path: str
    span: Span
    key_at: int
    table_at: int
    """Where the innermost table around it starts."""


def _toml_strings(text: str) -> Iterator[_String]:
    table: list[str] = []
    keys: list[list[str]] = [[]]
    starts, key_at, position = [0], 0, 0
    depth, expects_value = 0, False
    while token := _TOML.search(text, position):
        position = token.end()
        heading = _TOML_HEADING.match(text, token.start())
        if heading and not (depth or expects_value):
            table, position, starts = _words(heading[1]), heading.end(), [heading.start()]
        elif token["key"]:
            keys[-1], key_at = _words(token["key"]), token.start()
        elif token["string"]:
            quotes = 3 if token[0].startswith(('"""', "'''")) else 1
            path = "/".join([*table, *(word for key in keys for word in key)])
            yield _String(path, (token.start() + quotes, position - quotes), key_at, starts[-1])
        elif sign := token["sign"]:
            depth += 1 if sign in "[{" else -1
            if sign == "{":
                keys, starts = [*keys, []], [*starts, token.start()]
            elif sign == "}" and keys[1:]:
                keys, starts = keys[:-1], starts[:-1]
        expects_value = bool(token["key"])


def _words(key: str) -> list[str]:
    return [word.strip("\"'") for word in re.findall(_TOML_WORD, key)]


def _in_toml(text: str) -> Iterator[Declaration]:
    strings = list(_toml_strings(text))
    tables: dict[int, dict[str, str]] = defaultdict(dict)
    for each in strings:
        tables[each.table_at][each.path.rpartition("/")[2]] = text[slice(*each.span)]
    has_array = any(_MAIN_ARRAY.fullmatch(each.path) for each in strings)
    for each in strings:
        path, span = each.path, each.span
        if (is_main := bool(_MAIN_ARRAY.fullmatch(path))) or _OTHER_ARRAY.fullmatch(path):
            yield from _requirement(text, span, is_main=is_main)
        elif _PYTHON_KEY.fullmatch(path):
            yield Declaration(PYTHON, span, span)
        elif path == "requires/python_version":
            yield Declaration(PYTHON, span, span, dialect=Dialect.BARE)
        elif entry := _TABLE_ENTRY.fullmatch(path):
            keys = tables[each.table_at] if entry["long"] else {}
            yield Declaration(
                canonicalize_name(entry["name"]),
                span,
                (each.key_at, span[1] + 1),
                EntryForm.KEY,
                Dialect.POETRY if path.startswith("tool/") else Dialect.PIP,
                marker=keys.get("markers", "").replace("\\", ""),
                pythons=keys.get("python", ""),
                is_main=bool(entry["main"]) and not (entry["long"] or has_array),
            )


def _in_environment(text: str) -> Iterator[Declaration]:
    """Read conda's environment.yml, as long as its lists have an item on each line."""
    section = re.search(r"(?mi)^ ?dependencies *:.*\n((?:[-\s#].*\n?|\n)*)", text)
    if not section:
        return
    items = re.compile(r"""(?m)^([ \t]*)- +(["']?)(\S.*?)\2 *(?:(?<=\s)#.*)?$""")
    pip_indent = None
    for item in items.finditer(text, *section.span(1)):
        if pip_indent is not None and len(item[1]) > pip_indent:
            for each in _requirement(text, item.span(3), is_main=True):
                yield replace(each, form=EntryForm.LINE)
            continue
        pip_indent = len(item[1]) if re.fullmatch("pip *:", item[3]) else None
        if (spec := _CONDA_SPEC.fullmatch(text, *item.span(3))) and (name := _on_index(item[3])):
            span = spec.span("range" if spec["range"] else "bare")
            entry = item.start(2), item.end(3) + len(item[2])
            yield Declaration(name, span, entry, dialect=Dialect.CONDA, is_main=True)


def _on_index(spec: str) -> str | None:
    """Return the name that the index has for a conda package, if it has one."""
    with (collector := Collector(tolerant=True)).entry():
        entry = parse_spec(spec, SourceLine("", 1))
        if entry.name == PYTHON:
            return PYTHON
        add_conda_packages([entry], collector)
    return next(map(name_of, collector.finish().requirements), None)
