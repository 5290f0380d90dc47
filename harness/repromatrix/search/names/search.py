"""Find the releases of a package that have a name, by reading or importing each."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

from packaging.version import Version

from repromatrix.diagnosis import distributions
from repromatrix.diagnosis.histories import NameSpan
from repromatrix.diagnosis.missing_names import MissingName
from repromatrix.frameworks import comes_with, leader_of
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.results import Outcome
from repromatrix.runner.python_choice import DEFAULT_PYTHON
from repromatrix.search.core.algorithms import (
    COARSE,
    Boundary,
    Status,
    find_boundary,
    step_back,
    strides,
)
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.releases import is_usable
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.names import wheel_source
from repromatrix.search.names.source.parsing import Unclear
from repromatrix.study.axes import CPU, CUDA, PYTHON
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.load import build_study
from repromatrix.study.model import Study
from repromatrix.system.days import today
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
# What a release's answer is to a search for one that has the name, lacks it, or answers at all.
HAVING = {True: Status.GOOD, False: Status.BAD, None: Status.SKIP}
_LACKING = {True: Status.BAD, False: Status.GOOD, None: Status.SKIP}
_ANSWERING = {True: Status.GOOD, False: Status.GOOD, None: Status.BAD}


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
        self, missing: MissingName, python: str, package: str = "", version: Version | None = None
    ) -> bool | None:
        """Ask a Python, or a release on the nearest Python that can run it."""
        sources = self.space.sources
        (folder := sources.settings.cache / "empty").mkdir(exist_ok=True)
        (repro,) = probe_study(missing, folder).repros
        versions = {package: str(version)} if package else {}
        job = Job(repro, Cell({PYTHON: python, CUDA: CPU, **versions}), repro.environment)
        chosen = next(
            self.space.pythons_for([job], None if package else [python], near=python), None
        )
        release = sources.index.releases(package)[version] if version else None
        if not chosen or (release and not is_usable(release, Target.on_host(chosen))):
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
        with suppress(Unclear), wheel_source.unpacked(package, release, sources) as wheel:
            found = wheel_source.has_name(wheel, missing)
        if found is None and distributions.curated(missing.module):
            return self.has_name(missing, python, package, version)
        self._say(f"{package} {version}", missing, found)
        return found

    def _say(self, label: str, missing: MissingName, found: bool | None) -> None:
        said = {True: "has", False: "lacks", None: "cannot be asked for"}
        self.experiment.say(f"  {label} {said[found]} {missing}")


@dataclass
class _Answers:
    """What each release that was asked has said."""

    ask: HasName
    known: dict[Version, bool | None] = field(default_factory=dict)

    def has(self, version: Version) -> bool | None:
        if version not in self.known:
            self.known[version] = self.ask(version)
        return self.known[version]

    def seek(
        self, line: Sequence[Version], sought: Mapping[bool | None, Status]
    ) -> Boundary | None:
        """Go back from just beyond the end of a line to the nearest release that is GOOD."""

        def oracle(positions: Sequence[int]) -> list[Status]:
            return [sought[self.has(line[at])] for at in positions]

        known = {at: sought[self.known[x]] for at, x in enumerate(line) if x in self.known}
        seen = step_back(len(line), known, oracle)
        if not (goods := [at for at, status in seen.items() if status is Status.GOOD]):
            return None
        nearer = {at: status for at, status in seen.items() if at >= max(goods)}
        return find_boundary(nearer, oracle, resolution=COARSE // 4)


def find_span(missing: MissingName, probes: NameProbes, python: Version | None) -> NameSpan | None:
    """Return the latest run of releases with a name, or None if it is no published package's."""
    minor = f"{python.major}.{python.minor}" if python else DEFAULT_PYTHON
    if not (package := _holder(missing, probes.space.sources)):
        return None
    releases = probes.space.sources.index.releases(package)
    versions = [x.version for x in releases.values() if x.ordinary]
    answers = _Answers(partial(probes.read_or_ask, missing, minor, package))

    def having() -> list[str]:
        return [str(x) for x in versions if answers.known.get(x)]

    def so_far() -> str:
        return f"So far, {missing} was found in {package} {listed(having())}." if having() else ""

    probes.experiment.so_far = so_far
    newest = answers.seek(versions, _ANSWERING)
    end = newest and answers.seek(versions[: newest.last_good + 1], HAVING)
    if not (newest and end):
        return NameSpan(package=package, name=str(missing))
    last = None if end.last_good == newest.last_good else str(versions[end.last_good])
    if last:
        probes.experiment.say(f"boundary: {last} is the last that has it; looking for the first")
    start = answers.seek(versions[: end.last_good], _LACKING)
    first = str(versions[start.first_bad]) if start else having()[0]
    is_exact = end.exact if last else newest.last_good == len(versions) - 1
    is_exact &= start.exact if start else first == str(versions[0])
    return NameSpan(package=package, name=str(missing), first=first, last=last, exact=is_exact)


def nearest_with_name(
    versions: Sequence[Version], lacking: Version, has_name: HasName, removed_in: str | None = None
) -> Version | None:
    """Return the release with the name that is nearest to one that lacks it.

    Old code mostly wants what was removed, so at each distance the past is asked first.
    """
    # From 1.0 on, a patch release drops no names, so the last of a series stands for it.
    series = {x.release[: 2 if x.major else 3]: x for x in versions if x != lacking}
    earlier = sorted(x for x in series.values() if x < lacking)
    later = sorted(x for x in series.values() if x > lacking)
    answers = _Answers(has_name)
    before = [x for x in earlier if removed_in and x < Version(removed_in)]
    if before and answers.has(before[-1]) and before != earlier:
        answers.has(earlier[len(before)])  # which settles it, if the message is right
    outwards = chain(before[-1:], *zip_longest(strides(earlier[::-1]), strides(later)))
    if not (found := next((x for x in outwards if x and answers.has(x)), None)):
        return None
    line = earlier if found < lacking else later[::-1]
    boundary = answers.seek(line, HAVING)
    return line[boundary.last_good] if boundary else None


def _holder(missing: MissingName, sources: Sources) -> str | None:
    """Return the package to ask. A module that is missing as a whole may be anybody's."""
    if missing.dotted == missing.top_level or missing.top_level in distributions.STANDARD_LIBRARY:
        return None
    for name in distributions.curated(missing.module)[:1]:
        return leader_of(name) if comes_with(name, leader_of(name)) else name
    guesses = wheel_source.guess(missing.module, today(), Target.on_host(DEFAULT_PYTHON), sources)
    return next((name for name, _ in guesses), None)
