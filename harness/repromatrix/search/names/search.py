"""Find the releases of a package that have a name, by reading or importing each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from packaging.version import Version

from repromatrix.diagnosis import distributions
from repromatrix.diagnosis.missing_names import MissingName, NameSpan
from repromatrix.frameworks import comes_with, leader_of
from repromatrix.resolve.index import Release
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target, platform_for
from repromatrix.results import Outcome
from repromatrix.runner.python_choice import DEFAULT_PYTHON
from repromatrix.search.core.algorithms import COARSE, Boundary, Status, find_boundary, step_back
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.releases import is_usable
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.names import wheel_source
from repromatrix.search.names.guesses import guess
from repromatrix.study.axes import CPU, CUDA, PYTHON
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.load import build_study
from repromatrix.study.model import Study
from repromatrix.text import listed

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
    """Asks releases for a name. Only the Pythons and the planner of the space are used."""

    space: SearchSpace
    experiment: Experiment
    counts: bool = False
    """Whether the imports count as attempts, as they do where no other program is run."""

    def has_name(
        self, missing: MissingName, python: str, package: str | None, version: Version | None
    ) -> bool | None:
        """Ask a Python, or a release on the nearest Python that can run it."""
        (folder := self.space.sources.settings.cache / "empty").mkdir(exist_ok=True)
        (repro,) = probe_study(missing, folder).repros
        versions = {package: str(version)} if package else {}
        job = Job(repro, Cell({PYTHON: python, CUDA: CPU, **versions}), repro.environment)
        suited = self.space.pythons_for([job], None if package else [python], near=python)
        if package and version:
            release = self.space.sources.index.releases(package)[version]
            platform = platform_for(container=False)
            suited = (x for x in suited if is_usable(release, Target(x, platform)))
        if not (chosen := next(suited, None)):
            return None
        label = f"{package} {version}" if package else f"Python {chosen}"
        trial = Trial(label, self.space.on_python(job, chosen))
        result = self.experiment.peek(trial, counts=self.counts).result
        found = result.numbers["has"] == 1 if result.outcome is Outcome.PASS else None
        self._say(label, missing, found)
        return found

    def read_or_ask(
        self, missing: MissingName, python: str, package: str, version: Version
    ) -> bool | None:
        """Read a release's wheel. Import it only if that is unclear, and we know the package."""
        sources, found = self.space.sources, None
        release = sources.index.releases(package)[version]
        with (
            suppress(wheel_source.Unclear),
            wheel_source.unpacked(package, release, sources) as root,
        ):
            found = wheel_source.has_name(root, missing)
        if found is None and distributions.curated(missing.module):
            return self.has_name(missing, python, package, version)
        self._say(f"{package} {version}", missing, found)
        return found

    def _say(self, label: str, missing: MissingName, found: bool | None) -> None:
        said = {True: "has", False: "lacks", None: "cannot be asked for"}
        self.experiment.say(f"  {label} {said[found]} {missing}")


def find_span(missing: MissingName, probes: NameProbes, python: Version | None) -> NameSpan | None:
    """Return the span of a package's name, or None if no published package is known to be its."""
    minor = f"{python.major}.{python.minor}" if python else DEFAULT_PYTHON
    if not (package := _holder(missing, probes.space.sources)):
        return None
    versions = [
        x.version for x in probes.space.sources.index.releases(package).values() if x.ordinary
    ]
    having: list[Version] = []

    def has_name(version: Version) -> bool | None:
        if found := probes.read_or_ask(missing, minor, package, version):
            having.append(version)
        return found

    def so_far() -> str:
        seen = listed(list(map(str, sorted(having))))
        return f"So far, {missing} was found in {package} {seen}." if having else ""

    probes.experiment.so_far = so_far
    found = span_with_name(versions, has_name, probes.experiment.say)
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
    versions: Sequence[Version], has_name: HasName, say: Callable[[str], None]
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

    def can_be_asked(positions: Sequence[int]) -> list[Status]:
        known.update((at, has_name(versions[at])) for at in positions)
        return [Status.BAD if known[at] is None else Status.GOOD for at in positions]

    if Status.GOOD not in (asked := step_back(len(versions), {}, can_be_asked)).values():
        return None
    newest = find_boundary(asked, can_be_asked).last_good
    if known[newest]:
        last, is_exact = newest, newest == len(versions) - 1
    elif end := seek(newest, True):
        last, is_exact = end.last_good, end.exact
        say(f"boundary: {versions[last]} is the last that has it; looking for the first")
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

    def has(at: int) -> bool | None:
        if at not in known:
            known[at] = has_name(versions[at])
        return known[at]

    blamed = [n for n, x in enumerate(versions[:start]) if removed_in and x < Version(removed_in)]
    found = next((at for at in (*blamed[-1:], *_strides(steps, start)) if has(at)), None)
    if found is None:
        return None
    if [found] == blamed[-1:]:
        has(found + 1)
    line = range(found, start + 1) if found < start else range(found, start - 1, -1)
    status = {True: Status.GOOD, False: Status.BAD, None: Status.SKIP}
    boundary = find_boundary(
        {n: status[known[at]] for n, at in enumerate(line) if at in known},
        lambda chosen: [status[has(line[n])] for n in chosen],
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
