"""Read the dependencies that a project declares, and rewrite their lower bounds."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.errors import InputError, InstallError, suggest
from repromatrix.package_lists.repository import read_packaging, read_repository
from repromatrix.resolve.environment import name_of, parse
from repromatrix.resolve.sources import Sources
from repromatrix.study.axes import as_version
from repromatrix.study.job import Job
from repromatrix.study.model import Repro

_UNDER_EXTRA = re.compile(r'(?: and )?extra == "([^"]+)"(?: and )?')


@dataclass(frozen=True)
class Dependency:
    requirement: str
    extra: str | None = None
    """The extra that lists it, or None if the project always needs it."""

    @property
    def name(self) -> str:
        return name_of(self.requirement)

    @property
    def allowed(self) -> SpecifierSet:
        return parse(self.requirement).specifier

    @property
    def floor(self) -> Version | None:
        """The version that its lower bound names."""
        lower = (x for x in self.allowed if x.operator not in ("<", "<=", "!="))
        return max(filter(None, map(_version_of, lower)), default=None)

    def with_floor(self, floor: Version | None) -> "Dependency":
        """Return it with another lower bound, or with none. Its upper bounds stay."""
        parsed = Requirement(self.requirement)
        if parsed.url:
            return self
        upper = sorted(filter(None, map(_upper_part, parsed.specifier)))
        marker, parsed.marker, parsed.specifier = parsed.marker, None, SpecifierSet()
        clauses = ",".join([f">={floor}"] * bool(floor) + upper)
        return replace(self, requirement=f"{parsed}{clauses}" + f"; {marker}" * bool(marker))


def _version_of(clause: Specifier) -> Version | None:
    return as_version(clause.version.removesuffix(".*"))


def _upper_part(clause: Specifier) -> str | None:
    version = _version_of(clause)
    if clause.operator in (">", ">="):
        return None
    if clause.operator in ("<", "<=", "!=") or version is None:
        return str(clause)
    if clause.operator != "~=" and not clause.version.endswith(".*"):
        return f"<={version.public}"
    *series, last = version.release[:-1] if clause.operator == "~=" else version.release
    return "<" + ".".join(map(str, [*series, last + 1]))


def read_dependencies(
    job: Job, copy: Path | None, sources: Sources
) -> tuple[Repro, list[Dependency]]:
    """Return the project's dependencies, and a repro that installs everything apart from them.

    `copy` is a snapshot of a project that is a package. Installed alone, such a package does not
    hold the search to the bounds that are in question.
    """
    repro, spec = job.repro, job.environment
    assert repro.project
    if copy is None:
        listed = read_repository(repro.project).required.requirements
        own = set(map(parse, listed))
        spec = replace(spec, requires=tuple(x for x in spec.requires if parse(x) not in own))
        return replace(repro, environment=spec), list(map(Dependency, listed))
    packaging = read_packaging(repro.project)
    required = packaging.dependencies
    extras: _Extras
    if packaging.is_certain and required.requirements and not required.direct:
        name = packaging.name
        extras = dict([(None, required.requirements), *packaging.extras.items()])
        by_address = tuple(text for text in spec.declared if parse(text).url)
        spec = replace(spec, requires=(*spec.requires, *by_address))
    else:
        name, extras, python = _ask_the_build(copy, job.cell.python, sources)
        spec = replace(spec, requires_python=python)
    found = list(dict.fromkeys(_with_extras(name or "", extras, [None, *spec.extras], set())))
    alone = repro.spec.model_copy(update={"install": "alone", "extras": ()})
    return replace(repro, spec=alone, environment=replace(spec, declared=(), extras=())), found


_Extras = Mapping[str | None, Sequence[str]]
"""The requirements of each extra, and under None those that are always needed."""


def _ask_the_build(copy: Path, python: str, sources: Sources) -> tuple[str, _Extras, str | None]:
    """Return the name, requirements and Pythons of a project that only a build can tell."""
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        # A build writes in its folder, and the snapshot is shared.
        own = shutil.copytree(copy, Path(folder, "project"), symlinks=True)
        try:
            interpreter = sources.pythons.get(python).path
            metadata = sources.uv.metadata_of(str(own), interpreter, "--no-sources")
        except InstallError as error:
            raise InputError(
                f"the project must be built to learn its dependencies, and that fails: {error}. "
                "Mend the build, or name a Python that suits it with --python."
            ) from None
    extras: dict[str | None, list[str]] = {None: []}
    extras |= {canonicalize_name(x): [] for x in metadata.get_all("Provides-Extra", [])}
    for text in (str(Requirement(each)) for each in metadata.get_all("Requires-Dist", [])):
        extra = match[1] if (match := _UNDER_EXTRA.search(text)) else None
        extras.setdefault(extra, []).append(_UNDER_EXTRA.sub("", text).rstrip("; "))
    return metadata["Name"], extras, metadata["Requires-Python"]


def _with_extras(
    project: str, extras: _Extras, wanted: Sequence[str | None], seen: set[str | None]
) -> Iterator[Dependency]:
    """Yield what these extras list, and follow those that name others of the project's own."""
    for extra in (each and canonicalize_name(each) for each in wanted):
        if extra and extra not in extras:
            advice = suggest(extra, filter(None, extras))
            raise InputError(f"the project has no extra '{extra}'. {advice}")
        if extra in seen:
            continue
        seen.add(extra)
        for text in extras[extra]:
            if name_of(text) == canonicalize_name(project):
                yield from _with_extras(project, extras, sorted(parse(text).extras), seen)
            else:
                yield Dependency(text, extra)
