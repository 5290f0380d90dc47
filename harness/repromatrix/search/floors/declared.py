"""Read the dependencies that a project declares, and rewrite their lower bounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.errors import InputError, InstallError
from repromatrix.package_lists.repository import read_repository
from repromatrix.resolve.environment import name_of, parse
from repromatrix.resolve.project import Declared, ProjectFiles, ask_the_build
from repromatrix.resolve.sources import Sources
from repromatrix.study.axes import as_version
from repromatrix.study.job import Job
from repromatrix.study.model import Repro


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

    def within(self, bound: SpecifierSet) -> "Dependency":
        """Return it with a further bound."""
        parsed = Requirement(self.requirement)
        parsed.specifier &= bound
        return replace(self, requirement=str(parsed))

    def with_floor(self, floor: Version | None) -> "Dependency":
        """Return it with another lower bound, or with none. Its upper bounds stay."""
        parsed = Requirement(self.requirement)
        if parsed.url:
            return self
        upper = sorted(filter(None, map(_upper_part, parsed.specifier)))
        marker, parsed.marker, parsed.specifier = parsed.marker, None, SpecifierSet()
        text = str(parsed) + ",".join([f">={floor}", *upper] if floor else upper)
        return replace(self, requirement=f"{text}; {marker}" if marker else text)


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
    declared = ProjectFiles.read(copy).declared
    # A build may rewrite an address, as Hatch does one that starts from the project's folder.
    texts = chain(declared.dependencies, *declared.extras.values())
    if not declared.is_static or any("@" in text for text in texts):
        try:
            declared = ask_the_build(copy, sources.pythons.get(job.cell.python).path, sources.uv)
        except InstallError as error:
            raise InputError(
                f"the project must be built to learn its dependencies, and that fails: {error}. "
                "Mend the build, or name a Python that suits it with --python."
            ) from None
        spec = replace(spec, requires_python=declared.requires_python)
    found = list(dict.fromkeys(_with_extras(declared, [None, *spec.extras], set())))
    alone = repro.with_keys(install="alone", extras=())
    return replace(alone, environment=replace(spec, declared=(), extras=())), found


def _with_extras(
    declared: Declared, wanted: Sequence[str | None], seen: set[str | None]
) -> Iterator[Dependency]:
    """Yield what these extras list, and follow those that name others of the project's own."""
    for extra in (each and canonicalize_name(each) for each in wanted):
        if extra in seen:
            continue
        seen.add(extra)
        for text in declared.of_extra(extra, "the project") if extra else declared.dependencies:
            if name_of(text) == canonicalize_name(declared.name):
                yield from _with_extras(declared, sorted(parse(text).extras), seen)
            else:
                yield Dependency(str(parse(text)), extra)
