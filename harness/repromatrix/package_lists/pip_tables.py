"""The output of `pip list` and `uv pip list`."""

import re
from collections.abc import Iterator

from packaging.version import Version

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import Place, quoted

HEADING = re.compile(r"(?<!\S)Package[ \t]++Version(?!\S)", re.IGNORECASE)
ROW = re.compile(r"[ \t]*+\w[\w.-]*+[ \t]++\d\S*+(?!\S)")

_COLUMN_TITLES = re.compile(
    r"(?:\s++(?:Editable project location|Location|Installer|Build|Latest|Type|-++)(?!\S))*+",
    re.IGNORECASE,
)
_PATH = re.compile(r"[/~.]|[A-Za-z]:[\\/]|\\\\")
_OTHER_CELLS = ("pip", "uv", "conda", "wheel", "sdist")


def read_pip_table(text: str, name: str, collector: Collector) -> None:
    lines = text.split("\n")
    heading = next((number for number, line in enumerate(lines, 1) if HEADING.search(line)), 0)
    for number, line in enumerate(lines, start=1):
        place = Place(name, number)
        if line.lstrip().startswith("#") or not line.strip(" \t-\u2014"):
            continue
        if titles := HEADING.search(line):
            rest = _COLUMN_TITLES.match(line, titles.end())
            above, line = line[: titles.start()], line[rest.end() if rest else titles.end() :]
        else:
            above, line = (line, "") if number < heading else ("", line)
        if above.strip():
            collector.skip(above, "stands above the table's heading", place)
        for package, version, cells in _rows(line.split(), place):
            add_installed(package, version, _editable_location(cells), place, collector)


def add_installed(
    package: str, version: str, editable_at: str | None, place: Place, collector: Collector
) -> None:
    if editable_at:
        collector.skip(f"{package} {version} {editable_at}", "is an editable install", place)
    elif package.startswith(("-", "~")):
        collector.skip(f"{package} {version}", "is what remains of a broken install", place)
    elif not is_version(version):
        collector.skip(f"{package} {version}", "has a version that no index would have", place)
    else:
        collector.add(f"{package}=={version}", place)


def is_version(text: str) -> bool:
    try:
        Version(text)
    except ValueError:
        return False
    return True


def _rows(words: list[str], place: Place) -> Iterator[tuple[str, str, list[str]]]:
    """One line holds many rows where a web page has joined them."""
    starts = [index for index in range(len(words) - 1) if _begins_row(words, index)]
    if words and starts[:1] != [0]:
        raise _not_a_row(words, place)
    for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
        package, version, *cells = words[start:end]
        # A path may have spaces in it, so anything may follow one.
        unexpected = [cell for cell in cells if cell not in _OTHER_CELLS and not cell[0].isdigit()]
        if unexpected and not _PATH.match(unexpected[0]):
            raise _not_a_row(unexpected, place)
        yield package, version, cells


def _begins_row(words: list[str], index: int) -> bool:
    is_name = re.fullmatch(r"[\w~-][\w.-]*+", words[index]) and not _looks_numeric(words[index])
    return bool(is_name) and _looks_numeric(words[index + 1])


def _looks_numeric(word: str) -> bool:
    return bool(re.match(r"\d++(?:$|[.!+-]|(?:a|b|rc)\d|[a-z]$)", word))


def _editable_location(cells: list[str]) -> str | None:
    # `pip list -v` gives every package a location.
    if len(paths := [cell for cell in cells if _PATH.match(cell)]) > 1:
        return paths[0]
    installed = any(cell.endswith(("site-packages", "dist-packages")) for cell in cells)
    return paths[0] if paths and not installed else None


def _not_a_row(words: list[str], place: Place) -> Exception:
    return place.error(
        f"{quoted(' '.join(words))} is not a package and its version, as `pip list` prints them. "
        "Remove it, or add the version."
    )
