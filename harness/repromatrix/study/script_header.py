"""What a script's `# /// script` header asks for, as `uv run` would install it.

A package list may lose an entry, with a note. A header may not: what cannot be followed is refused.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from pydantic import TypeAdapter

from repromatrix.package_lists.collector import allows_minor
from repromatrix.package_lists.markers import all_of, with_marker
from repromatrix.package_lists.model import ListText, quoted
from repromatrix.package_lists.normal_form import python_range
from repromatrix.package_lists.programs import parse_header
from repromatrix.package_lists.toml_document import Table, parse_toml
from repromatrix.package_lists.uv_sources import Sourced, with_sources
from repromatrix.resolve.addresses import Address, local_path, read_address, why_no_package
from repromatrix.resolve.environment import EnvironmentSpec, applying_to, name_of, parse
from repromatrix.resolve.index import is_default_index
from repromatrix.resolve.target import Target, platform_for
from repromatrix.settings import check_extra_index, load_settings, split_extra_index
from repromatrix.study.schema import check_requirement, parse_as_of
from repromatrix.system.textfile import decode, read_text

_FOLLOWED = re.compile(
    r"sources|no-sources(?:-package)?|index|(?:extra-)?index-url|find-links|exclude-newer"
    r"|(?:override|constraint|build-constraint|exclude)-dependencies"
)
# These say how uv does its work, and not which packages it takes.
_HARMLESS = re.compile(
    r"(?:no-)?cache.*|concurrent-.*|python-.*|preview.*|(?:required-)?environments|.*-proxy"
    r"|(?:upgrade|reinstall)(?:-package)?|link-mode|compile-bytecode|native-tls|system-certs"
    r"|offline|keyring-provider|allow-insecure-host|required-version|index-strategy|add-bounds"
)
_INDEX_VARIABLES = ("REPROMATRIX_INDEX", "UV_DEFAULT_INDEX")
_DEFAULTS = (("resolution", "highest"), ("prerelease", "if-necessary-or-explicit"))
_AGE = re.compile(r"(\d{1,4}) *(w(?:eeks?)?|d(?:ays?)?|h(?:ours?)?)(?: ago)?")
_HOURS = {"w": 168, "d": 24, "h": 1}


def read_header(
    script: Path, own: EnvironmentSpec, project: Path | None, settings: Mapping[str, Any]
) -> EnvironmentSpec:
    """Return what the header adds to a repro's `own` keys, which decide where the two disagree.

    Its `as_of` is empty if it has no date. `project` is one that the repro installs anyway.
    """
    text = decode(script.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")
    root = script.suffix != ".ipynb" and parse_header(ListText(text, str(script), script.parent))
    if not root:
        return EnvironmentSpec(as_of="")
    uv = root.table("tool.uv")
    for key, value in uv.items():
        is_known = _FOLLOWED.fullmatch(key) or _HARMLESS.fullmatch(key)
        if value and not is_known and (key, value) not in _DEFAULTS:
            raise root.place(key).error(
                f"{quoted(key)} changes what uv installs, and repromatrix cannot follow it. "
                "Remove it, and pin what it chose under `dependencies`."
            )
    _refuse_open_indexes(uv, own, settings)
    allowed = python_range(root.text("requires-python"), root.place("requires-python"))
    header = _Header(own, allowed, project)
    requires = header.requirements(root, root.texts("dependencies"))
    overridden = {*map(name_of, own.overrides), *map(canonicalize_name, own.excludes)}
    overrides = header.requirements(root, uv.texts("override-dependencies"))
    requires += header.of_folders([*requires, *overrides])
    constraints = header.requirements(root, uv.texts("constraint-dependencies"))
    tools = header.requirements(root, uv.texts("build-constraint-dependencies"))
    if misplaced := [x for x in (*constraints, *tools) if parse(x).url and x not in requires]:
        raise root.place("constraint-dependencies").error(
            f"{name_of(misplaced[0])} has an address, which a constraint cannot have here. "
            "List it under `dependencies`."
        )
    excludes = (_checked(text, root) for text in uv.texts("exclude-dependencies"))
    return EnvironmentSpec(
        requires=tuple(requires),
        overrides=tuple(x for x in overrides if name_of(x) not in overridden),
        constraints=tuple(x for x in constraints if not parse(x).url),
        build_constraints=tuple(x for x in tools if not parse(x).url),
        excludes=tuple(map(name_of, excludes)),
        extras=tuple(header.project_extras),
        unnamed=tuple(header.unnamed),
        indexes=tuple(header.indexes),
        find_links=tuple(header.find_links),
        requires_python=str(allowed) or None,
        as_of=_date(uv),
    )


@dataclass
class _Header:
    """Turns requirements into those that their sources give, and gathers what goes with them."""

    own: EnvironmentSpec
    requires_python: SpecifierSet
    project: Path | None
    project_extras: list[str] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    _sourced: set[str] = field(default_factory=set)
    """The packages that have been given a source."""

    def requirements(self, root: Table, texts: list[str], part: str = "") -> list[str]:
        placed = {name_of(x) for x in (*self.own.requires, *self.own.no_deps) if parse(x).url}
        placed.update(*(split_extra_index(x)[0] for x in (*self.own.indexes, *self.own.find_links)))
        found = []
        for text in (_checked(text, root) for text in texts):
            choices = list(with_sources(text, root, part))
            if choices[0].name in placed:
                found += [] if read_address(text) else [text]
                continue
            if any(each.is_in_workspace for each in choices):
                raise root.place("workspace").error(
                    f"{choices[0].name} comes from a workspace, which a script does not have. "
                    "List it in the script's header, with a `path` under [tool.uv.sources]."
                )
            if any(each.is_address or each.index for each in choices):
                self._sourced.add(choices[0].name)
            if any(each.index for each in choices):
                self._assign(choices, root)
            found += filter(None, (self._located(each.text, root) for each in choices))
        return found

    def of_folders(self, requirements: list[str]) -> list[str]:
        """Return what the folders among these take from sources of their own, as uv has them do."""
        found = []
        for requirement in map(parse, requirements):
            folder = local_path(requirement.url or "")
            if not (folder and (file := folder / "pyproject.toml").is_file()):
                continue
            root = parse_toml(ListText(read_text(file), str(file), folder))
            extras = root.table("project.optional-dependencies")
            lists = {x: extras.checked(extras.get(x, []), list, x) for x in requirement.extras}
            for part, texts in {"": root.texts("project.dependencies"), **lists}.items():
                sourced = [x for x in map(str, texts) if self._has_new_source(x, root, part)]
                more = self.requirements(root, sourced, part)
                for each in more:
                    marker = all_of(str(parse(each).marker or ""), str(requirement.marker or ""))
                    found.append(with_marker(each.partition(";")[0].strip(), marker))
        return [*found, *self.of_folders(found)] if found else []

    def _has_new_source(self, text: str, root: Table, part: str) -> bool:
        first = next(with_sources(text, root, part))
        has_source = first.is_address or first.is_in_workspace or first.index
        return bool(has_source) and first.name not in self._sourced

    def _located(self, text: str, root: Table) -> str | None:
        """Return a requirement with its path as a URL, or None if it is kept elsewhere."""
        if not (typed := read_address(text := _checked(text, root))):
            return text
        address = typed.starting_from(root.source.folder or Path())
        path = local_path(address.location)
        if why := why_no_package(address.location):
            raise root.place(typed.location.removeprefix("./")).error(
                f"{quoted(typed.location)} {why}. Paths start from {root.source.folder}."
            )
        if path and self.project and not address.is_git and path.samefile(self.project):
            self.project_extras += filter(None, address.extras.split(","))
        elif not address.name:
            self.unnamed.append(str(address))
        else:
            return str(parse(str(address)))
        return None

    def _assign(self, choices: list[Sourced], root: Table) -> None:
        """Assign a package to its index, which must be the same in every cell."""
        name, targets = choices[0].name, list(self._targets())
        used = {x.index for x in choices if any(applying_to(t, [x.text]) for t in targets)}
        if len(used) > 1:
            raise root.place(max(used)).error(
                f"the index of {name} differs from one Python or platform to another, and a repro "
                f"has one. Remove the markers, or assign {name} under `indexes` in a study."
            )
        tables = {table.text("name"): table for table in root.tables("tool.uv.index")}
        for index in filter(None, used):
            if index not in tables:
                raise root.place(f'"{index}"').error(
                    f"no [[tool.uv.index]] has the name {quoted(index)}. Add one."
                )
            if not is_default_index(url := _url(tables[index].text("url"), root)):
                is_flat = tables[index].text("format") == "flat"
                (self.find_links if is_flat else self.indexes).append(f"{name}={url}")

    def _targets(self) -> Iterator[Target]:
        for minor in (f"3.{number}" for number in range(7, 20)):
            if allows_minor(self.requires_python, minor):
                yield from (Target(minor, platform_for(container=x)) for x in (True, False))


def _checked(text: str, root: Table) -> str:
    try:
        return check_requirement(text)
    except ValueError as error:
        place = root.place(text, "dependencies")
        raise place.error(f"mend the `# /// script` block: {error}.") from None


def _url(text: str, root: Table) -> str:
    try:
        return Address(check_extra_index(text)).starting_from(root.source.folder or Path()).location
    except ValueError:
        place = root.place(text or "uv.index")
        raise place.error("an index must be an http or https URL, or a folder.") from None


def _refuse_open_indexes(uv: Table, own: EnvironmentSpec, settings: Mapping[str, Any]) -> None:
    """Refuse an index from which uv would take packages that are not assigned to it."""
    tables = [table for table in uv.tables("index") if not table.get("explicit")]
    main = [uv.text("index-url"), *(x.text("url") for x in tables if x.get("default"))]
    further = [x.text("url") for x in tables if not x.get("default")]
    further += (*uv.texts("extra-index-url"), *uv.texts("find-links"))
    accepted = [split_extra_index(text)[1] for text in (*own.indexes, *own.find_links)]
    for text in filter(None, (*main, *further)):
        url, configured = _url(text, uv), load_settings(settings).index
        if any(is_default_index(url, known) for known in (None, configured, *accepted)):
            continue
        if text in further:
            raise uv.place(text).error(
                f"uv would take any package from {quoted(text)}, and repromatrix takes only those "
                "assigned to it. Make it a [[tool.uv.index]] with `explicit = true`, and name its "
                "packages under [tool.uv.sources]. Or list it under `indexes` or `find_links` in "
                "a study."
            )
        # uv puts UV_DEFAULT_INDEX before the script's index, but not pip's variable.
        if not (settings.get("index") or any(map(os.getenv, _INDEX_VARIABLES))):
            raise uv.place(text).error(
                f"the script's main index is {quoted(text)}, which is a setting here. "
                "Set REPROMATRIX_INDEX to it, or to the index to use in its place."
            )


def _date(uv: Table) -> str:
    """Return `exclude-newer` as an `as_of`. It is a day, a moment, or an age such as `7 days`."""
    if not (text := str(uv.get("exclude-newer") or "")):
        return ""
    try:
        if found := _AGE.fullmatch(text):
            age = timedelta(hours=int(found[1]) * _HOURS[found[2][0]])
        elif text.startswith("P"):
            age = TypeAdapter(timedelta).validate_python(text)
        else:
            return parse_as_of(text)
        # From the start of that day, so that a rerun finds its lock.
        return f"{datetime.now(UTC) - age:%Y-%m-%d}T00:00:00Z"
    except (ValueError, OverflowError):
        raise uv.place("exclude-newer").error(
            f"{quoted(text)} is not a date. Write 2024-03-01, 2024-03-01T12:00:00Z or '7 days'."
        ) from None
