"""Apply `[tool.uv.sources]`, which says where a project's or a script's requirements come from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from repromatrix.package_lists.markers import all_of, none_of, with_marker
from repromatrix.package_lists.model import quoted
from repromatrix.package_lists.toml_document import Table
from repromatrix.resolve.addresses import location_in_table, split_address

_NAME = re.compile(r"([\w.-]*+)\s*+(\[[^\]]*+\])?")


@dataclass(frozen=True)
class Sourced:
    """A requirement, as it is where one of its sources applies, or where none does."""

    name: str
    text: str
    """It has the source's address, if there is one, and the source's marker."""
    is_address: bool = False
    is_in_workspace: bool = False
    index: str = ""
    """The name of its index."""


def with_sources(text: str, root: Table, part: str = "") -> Iterator[Sourced]:
    """Yield a requirement for each of its sources. `part` is its extra or group, if it has one."""
    typed, extras = match.groups("") if (match := _NAME.match(text)) else ("", "")
    name = canonicalize_name(typed)
    if not (sources := _sources_of(name, root, part)):
        yield Sourced(name, text)
        return
    own_marker = split_address(text).marker
    plain = text.rpartition(";")[0].strip() if own_marker else text
    for source in sources:
        marker = all_of(own_marker, source.text("marker"))
        if location := _location(source):
            # uv takes whatever version is there.
            spelled = with_marker(f"{typed}{extras} @ {location}", marker)
            yield Sourced(name, spelled, is_address=True)
        elif index := source.text("index"):
            yield Sourced(name, with_marker(plain, marker), index=index)
        elif source.get("workspace"):
            yield Sourced(name, with_marker(plain, marker), is_in_workspace=True)
        else:
            raise root.place("uv.sources", "sources").error(
                f"the source of {quoted(name)} has no path, git, url or index. Give it one."
            )
    if all(markers := [source.text("marker") for source in sources]):
        try:
            elsewhere = none_of(markers)
        except (ValueError, RuntimeError):
            raise root.place(markers[0]).error(
                f"a source of {quoted(name)} has a marker that cannot be read. Correct it."
            ) from None
        if elsewhere is not None:
            yield Sourced(name, with_marker(plain, all_of(own_marker, elsewhere)))


def _sources_of(name: str, root: Table, part: str) -> list[Table]:
    uv = root.table("tool.uv")
    turned_off = set(map(canonicalize_name, uv.texts("no-sources-package")))
    if uv.get("no-sources") is True or name in turned_off:
        return []
    sources = (
        root.as_table(each, key)
        for key, given in uv.table("sources").items()
        if canonicalize_name(key) == name
        for each in (given if isinstance(given, list) else [given])
    )
    return [x for x in sources if (x.text("extra") or x.text("group")) in ("", part)]


def _location(source: Table) -> str | None:
    location = location_in_table(source)
    # A bare folder's name would read as a package's.
    return f"./{location}" if location and re.fullmatch(r"\w[^/:]*", location) else location
