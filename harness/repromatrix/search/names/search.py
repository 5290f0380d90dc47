"""Find the releases of a package that have a name, by reading or importing each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from packaging.version import Version

from repromatrix.diagnosis import distributions
from repromatrix.diagnosis.missing_names import MissingName
from repromatrix.errors import HostError, InstallError
from repromatrix.frameworks import comes_with, leader_of
from repromatrix.listener import Listener
from repromatrix.resolve.index import Release
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target, platform_for
from repromatrix.results import Outcome, Record
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.plan import Runnable
from repromatrix.runner.python_choice import DEFAULT_PYTHON
from repromatrix.search.core.algorithms import COARSE, Boundary, Status, find_boundary, step_back
from repromatrix.search.core.releases import has_wheel, is_usable
from repromatrix.search.names import wheel_source
from repromatrix.search.names.guesses import guess
from repromatrix.study.axes import CPU, CUDA, PYTHON
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.load import build_study
from repromatrix.study.model import Study
from repromatrix.text import one_line

HasName = Callable[[Version], bool | None]
"""Asks one release. None means that it cannot be installed or imported here."""

# A release that does not import at all ends in an exception, and so says nothing either way.
_PROBE = """\
import importlib, inspect, sys

def find(dotted):
    try:
        return importlib.import_module(dotted)
    except ModuleNotFoundError as error:
        if not (dotted + ".").startswith(str(error.name) + "."):
            raise
    parent, _, name = dotted.rpartition(".")
    return member(find(parent), name) if parent and sys.argv[2] else None

def member(owner, name):
    try:
        return None if owner is None else getattr(owner, name)
    except (AttributeError, ImportError):
        return None

module, name, keyword = sys.argv[1:]
found = find(module)
if name and found is not None:
    own = member(found, name)
    found = find(module + "." + name) if own is None else own
if keyword and found is not None:
    parameters = inspect.signature(found).parameters
    found = parameters.get(keyword)
    if found is None and any(x.kind is x.VAR_KEYWORD for x in parameters.values()):
        sys.exit("it takes any keyword")
print("metric: has=%d" % (found is not None))
"""
_STRIDES = tuple(timedelta(days=days) for days in (120, 365, 730, 1460, 2920))


def probe_study(missing: MissingName, folder: Path) -> Study:
    command = ["python", "-c", _PROBE, missing.module, missing.name or "", missing.keyword or ""]
    document = {"repros": {"has-name": {"command": command, "timeout": "2m"}}}
    return build_study(document, folder, lambda *_: "a probe")


@dataclass(frozen=True)
class NameProbes:
    evaluator: Evaluator
    sources: Sources
    listener: Listener
    empty_folder: Path

    def has_name(
        self, missing: MissingName, python: str, package: str | None, version: Version | None
    ) -> bool | None:
        """Ask a Python, or a release on the nearest Python that can run it."""
        (repro,) = probe_study(missing, self.empty_folder).repros
        versions = {package: str(version)} if package else {}
        for each in self._pythons_for(python, package, version):
            job = Job(repro, Cell({PYTHON: each, CUDA: CPU, **versions}), repro.environment)
            if isinstance(plan := self.evaluator.plan(job), Runnable):
                result = self.evaluator.evaluate(plan).result
                self.listener.finished(job.label, None)
                if result.outcome is Outcome.ERROR:
                    raise HostError(f"{result.reason}. Rerun to resume.")
                found = result.numbers["has"] == 1 if result.outcome is Outcome.PASS else None
                asked = f"{package} {version}" if package else f"Python {each}"
                unknown = f"cannot be asked for {missing}: {one_line(result.reason, 80)}"
                said = {True: f"has {missing}", False: f"lacks {missing}", None: unknown}
                self.listener.say(f"  {asked} {said[found]}")
                return found
        return None

    def read_or_ask(
        self, missing: MissingName, python: str, package: str, version: Version
    ) -> bool | None:
        """Read a release's wheel. Import it only if that is unclear, and we know the package."""
        release, platform = (
            self.sources.index.releases(package)[version],
            platform_for(container=False),
        )
        pythons = self._pythons_for(python, package, version)
        for each in [x for x in pythons if has_wheel(release, Target(x, platform))][:1]:
            with (
                suppress(InstallError, wheel_source.Unclear),
                wheel_source.unpacked(f"{package}=={version}", each, self.sources) as root,
            ):
                found = wheel_source.has_name(root, missing)
                self.listener.say(f"  {package} {version} {'has' if found else 'lacks'} {missing}")
                return found
        if distributions.curated(missing.module):
            return self.has_name(missing, python, package, version)
        self.listener.say(f"  {package} {version} has no wheel whose files tell, and is not run")
        return None

    def _pythons_for(self, python: str, package: str | None, version: Version | None) -> list[str]:
        if not (package and version):
            return [python]
        release, wanted = self.sources.index.releases(package)[version], Version(python).minor
        minors = sorted(self.sources.pythons.minors, key=lambda x: abs(x.minor - wanted))
        platform = platform_for(container=False)
        return [x for x in map(str, minors) if is_usable(release, Target(x, platform))]


class NameSpan(Record):
    """The releases of a package that were found to have a name."""

    package: str
    name: str
    first: str | None = None
    """Null, like `last`, where none was found."""
    last: str | None = None
    """Null where the newest release that could be asked has it."""
    exact: bool = False
    """False if a release just beyond `first` or `last` could not be asked."""

    def in_words(self) -> str:
        if self.first is None:
            return f"No release of {self.package} was found to have {self.name}."
        if self.last:
            found = f"{self.first} to {self.last}, which is the last"
            pin = f">={self.first},<={self.last}"
        else:
            found, pin = f"from {self.first} on", f">={self.first}"
        doubt = " Some releases beyond these could not be asked here." * (not self.exact)
        return f"{self.name} is in {self.package} {found}. Use '{self.package}{pin}'.{doubt}"


def find_span(missing: MissingName, probes: NameProbes, python: Version | None) -> NameSpan | None:
    """Return the span of a package's name, or None if no published package is known to be its."""
    minor = f"{python.major}.{python.minor}" if python else DEFAULT_PYTHON
    if not (package := _holder(missing, probes.sources)):
        return None
    versions = [x.version for x in probes.sources.index.releases(package).values() if x.ordinary]
    found = span_with_name(versions, lambda x: probes.read_or_ask(missing, minor, package, x))
    if found is None:
        return NameSpan(package=package, name=str(missing))
    first, last, exact = found
    return NameSpan(
        package=package,
        name=str(missing),
        first=str(first),
        last=str(last) if last else None,
        exact=exact,
    )


def _holder(missing: MissingName, sources: Sources) -> str | None:
    """Return the package to ask. A module that is missing as a whole may be anybody's."""
    if missing.dotted == missing.top_level or missing.top_level in distributions.STANDARD_LIBRARY:
        return None
    for name in distributions.curated(missing.module)[:1]:
        return leader_of(name) if comes_with(name, leader_of(name)) else name
    target = Target(DEFAULT_PYTHON, platform_for(container=False))
    guesses = guess(missing.module, datetime.now(UTC).date(), target, sources)
    return next((name for name, _ in guesses), None)


def span_with_name(
    versions: Sequence[Version], has_name: HasName
) -> tuple[Version, Version | None, bool] | None:
    """Return the first and last release of the latest run with a name, and if both are exact."""
    known: dict[int, bool | None] = {}

    def seek(start: int, wanted: bool) -> Boundary | None:
        """Go back from a release to the nearest of which the answer is the one wanted."""
        status = {wanted: Status.GOOD, not wanted: Status.BAD, None: Status.SKIP}

        def oracle(positions: Sequence[int]) -> list[Status]:
            known.update((at, has_name(versions[at])) for at in positions if at not in known)
            return [status[known[at]] for at in positions]

        seen = step_back(start, {at: status[x] for at, x in known.items() if at <= start}, oracle)
        if not (goods := [at for at, each in seen.items() if each is Status.GOOD]):
            return None
        nearer = {at: each for at, each in seen.items() if at >= max(goods)}
        return find_boundary(nearer, oracle, resolution=COARSE // 4)

    for newest in reversed(range(len(versions))):
        known[newest] = has_name(versions[newest])
        if known[newest] is not None:
            break
    else:
        return None
    if known[newest]:
        last, is_exact = newest, newest == len(versions) - 1
    elif end := seek(newest, True):
        last, is_exact = end.last_good, end.exact
    else:
        return None
    start = seek(last, False)
    first = start.first_bad if start else min(at for at, has in known.items() if has)
    is_exact &= start.exact if start else first == 0
    return versions[first], None if last == newest else versions[last], is_exact


def nearest_with_name(
    releases: Sequence[Release], lacking: Version, has_name: HasName, removed_in: str | None = None
) -> tuple[Version, Version] | None:
    """Return the nearest release with the name, and its neighbour towards `lacking`.

    Old code mostly wants what was removed, so at each distance the past is asked first.
    """
    steps = _steps(releases, lacking)
    versions = [release.version for release in steps]
    start = versions.index(lacking)
    known: dict[int, bool | None] = {start: False}

    def ask(at: int) -> bool | None:
        if at not in known:
            known[at] = has_name(versions[at])
        return known[at]

    blamed = [n for n, x in enumerate(versions[:start]) if removed_in and x < Version(removed_in)]
    found = next((at for at in (*blamed[-1:], *_strides(steps, start)) if ask(at)), None)
    if found is None:
        return None
    if [found] == blamed[-1:]:
        ask(found + 1)
    line = range(found, start + 1) if found < start else range(found, start - 1, -1)
    status = {True: Status.GOOD, False: Status.BAD, None: Status.SKIP}
    boundary = find_boundary(
        {n: status[known[at]] for n, at in enumerate(line) if at in known},
        lambda chosen: [status[ask(line[n])] for n in chosen],
        resolution=COARSE // 4,
    )
    return versions[line[boundary.last_good]], versions[line[boundary.last_good + 1]]


def _steps(releases: Sequence[Release], lacking: Version) -> list[Release]:
    """Keep the last of each series from 1.0 on, whose patch releases drop no names."""
    last = {
        each.version.release[: 2 if each.version.major else 3]: each
        for each in releases
        if each.version != lacking
    }
    own = next((each for each in releases if each.version == lacking), Release(lacking, ()))
    return sorted([*last.values(), own], key=lambda each: each.version)


def _strides(steps: Sequence[Release], start: int) -> Iterator[int]:
    """Yield positions ever further from the start, by date, or else by count."""
    day = steps[start].date
    for number, stride in enumerate(_STRIDES):
        for side in (range(start - 1, -1, -1), range(start + 1, len(steps))):
            if not side:
                continue
            if day is None:
                yield side[: 4**number][-1]
                continue
            far = (at for at in side if abs((steps[at].date or day) - day) >= stride)
            yield next(far, side[-1])
