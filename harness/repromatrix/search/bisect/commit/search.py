"""Search the commits between the culprit's two releases, once their tags behave as they do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.errors import RepromatrixError
from repromatrix.frameworks import FRAMEWORKS, leader_of
from repromatrix.inputs.git import Commit
from repromatrix.results import Culprit
from repromatrix.search.bisect.answer import CompiledChange, GuiltyCommit, HistoryKind
from repromatrix.search.bisect.commit import changelog
from repromatrix.search.bisect.commit.repository import Repositories, address_of, tag_of
from repromatrix.search.bisect.commit.trials import CommitTrials, Placed
from repromatrix.search.bisect.subject import Subject, within_merges
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.blame.pins import github_page
from repromatrix.search.core.algorithms import Boundary, Status
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import Criterion, how_it_fails
from repromatrix.search.core.history import History
from repromatrix.search.core.releases import is_long_build
from repromatrix.search.core.space import CommitSource
from repromatrix.study.axes import PACKAGE_KIND, PYTHON, kind_of
from repromatrix.study.cells import Cell
from repromatrix.text import counted, sentence


@dataclass
class CommitFinding:
    """It is filled as the search goes, so that one that is cut short keeps what it found."""

    commit: GuiltyCommit | None = None
    compiled: CompiledChange | None = None
    changelog: list[str] = field(default_factory=list)
    sentence: str = ""
    notes: list[str] = field(default_factory=list)

    def blame(self, subject: Subject, boundary: Boundary, source: CommitSource, page: str) -> None:
        """Name the later of a boundary's two commits. `page` stands in for the clone's origin."""
        commit = subject.commits[subject.later_side(boundary, source)]
        home = github_page(source.git.origin(source.checkout.folder)) or github_page(page)
        url = home and f"{home}/commit/{commit.sha}"
        self.commit = GuiltyCommit(id=commit.sha, subject=commit.subject, url=url)


def find_commit(
    found: CommitFinding,
    culprits: Sequence[Culprit],
    mixes: Mixes | None,
    criterion: Criterion,
    names: set[str],
    repositories: Repositories,
) -> None:
    """Fill in the first culprit's commit, or say why it cannot be had. `names` are what failed."""
    try:
        if not (mixes and culprits):
            raise NoAnswer("there are no two environments that run and differ in a known culprit")
        _CommitSearch(found, culprits, mixes, criterion, repositories).run(names)
    except (NoAnswer, RepromatrixError) as why:
        found.sentence = sentence(f"No commit is named: {why}")


class _CommitSearch:
    def __init__(
        self,
        found: CommitFinding,
        culprits: Sequence[Culprit],
        mixes: Mixes,
        criterion: Criterion,
        repositories: Repositories,
    ) -> None:
        culprit, *self._others = culprits
        name, good, bad = culprit.package, culprit.last_good, culprit.first_bad
        if kind_of(name) is not PACKAGE_KIND or culprit.build_tool or not (good and bad):
            raise NoAnswer(f"the change in {name} is not one between two releases of a library")
        self._found, self._mixes, self._criterion = found, mixes, criterion
        self._experiment, self._space = mixes.experiment, mixes.space
        self._experiment.so_far = lambda: "The commit is not yet found."
        self._name, self._ends = name, (good, bad)
        self._old, self._new = sorted(self._ends, key=Version)
        self._finds_fix = good == self._new
        self._page = address_of(name, self._new, mixes.diff.good.cell[PYTHON], self._space)
        self._source = repositories.open(name, self._page, self._space)
        self._git, self._folder = self._source.git, self._source.checkout.folder
        self._tags = self._git.query(self._folder, "tag", "--list", "--no-column").split()

    def run(self, names: set[str]) -> None:
        framework = FRAMEWORKS.get(leader_of(self._name))
        if framework and self._name == framework.runtime:
            self._blame_runtime(*self._ends)
            return
        tagged = {Version(each): self._tagged(each) for each in (self._old, self._new)}
        names = {x for x in names if canonicalize_name(x) != self._name}
        self._found.changelog = changelog.entries_naming(names, tagged, self._source)
        self._search(self._git.route(self._folder, *tagged.values()))
        # An entry often cites the same pull request as the commit's subject.
        if (commit := self._found.commit) and (cited := re.findall(r"#(\d{3,})", commit.subject)):
            self._found.changelog = changelog.entries_naming({*names, *cited}, tagged, self._source)

    def _tagged(self, version: str) -> str:
        if not (tag := tag_of(leader_of(self._name), version, self._tags)):
            raise NoAnswer(
                f"the repository has no tag for {self._name} {version}. In a clone of it, run "
                "`git fetch --tags`, or tag that release's commit yourself"
            )
        return self._git.commit(self._folder, f"refs/tags/{tag}")

    def _search(self, commits: Sequence[Commit]) -> None:
        if len(commits) < 2:
            raise NoAnswer(
                "the two tags have no commits between them here. If the clone is shallow, run "
                "`git fetch --unshallow`"
            )
        self._experiment.say(f"searching {len(commits)} commits of {self._name}")
        why = f"{self._name} takes too long to build, and cannot be run unbuilt beside --source"
        for trials in self._ways():
            placed = self._from_good(trials.place(commits))
            history = self._history(trials, placed)
            if not (why := self._how_tags_differ(history)):
                return self._narrow(trials, placed, history)
            self._experiment.say(why)
        raise NoAnswer(why)

    def _ways(self) -> list[CommitTrials]:
        """Return the ways to run a commit, the cheapest first."""
        ways = [] if self._space.repro.spec.source else [False]
        release = self._space.sources.index.releases(self._name).get(Version(self._new))
        has_source = release and not all(file.is_wheel for file in release.files)
        if not (release and release.is_compiled and (is_long_build(release) or not has_source)):
            ways.append(True)
        parts = (self._name, self._ends, self._others, self._mixes, self._source)
        return [CommitTrials(*parts, installs) for installs in ways]

    def _from_good(self, oldest_first: list[Placed]) -> list[Placed]:
        return oldest_first[::-1] if self._finds_fix else oldest_first

    def _history(self, trials: CommitTrials, placed: Sequence[Placed]) -> History:
        return History(trials.steps(placed), self._experiment, of_releases=False, width=1)

    def _how_tags_differ(self, history: History) -> str:
        ends = zip((0, history.last), self._ends, (Status.GOOD, Status.BAD), strict=True)
        for at, version, expected in ends:
            if history.judge(self._criterion, [at]) != [expected]:
                return (
                    f"the tag of {self._name} {version} does not behave as that release does. "
                    f"{_what_happens(history, at)}"
                )
        return ""

    def _narrow(self, trials: CommitTrials, placed: list[Placed], history: History) -> None:
        # Where the runtime changes is the likeliest boundary, so that is tried first.
        for at, (before, after) in enumerate(pairwise(placed)):
            if before[0] == after[0] and history.judge(self._criterion, [at]) == [Status.GOOD]:
                history.judge(self._criterion, [at + 1])
                break
        boundary = history.search(self._criterion)
        _require_neighbours(history, boundary)
        (commit, good), (other, bad) = placed[boundary.last_good], placed[boundary.first_bad]
        if good == bad:
            return self._blame_commit(trials, placed, history, boundary)
        if commit != other:
            steps = (history.steps[at].label for at in (boundary.last_good, boundary.first_bad))
            raise NoAnswer(
                f"it changes between {' and '.join(steps)}, where the code and "
                f"{trials.runtime} cannot be changed apart"
            )
        history.confirm(boundary, self._criterion)
        # A commit may have added code that only the newer runtime reaches.
        newer, line = max(good, bad, key=Version), [x for x, _ in self._from_good(placed)]
        earlier = dict.fromkeys(line[: line.index(commit) + 1])
        placed = self._from_good([(x, newer) for x in earlier if trials.accepts(x, newer)])
        if (history := self._history(trials, placed)).has_good_and_bad_ends(self._criterion):
            self._found.notes.append(
                f"it shows only on {trials.runtime} {trials.runtime_of(newer)}"
            )
            return self._blame_commit(trials, placed, history, history.search(self._criterion))
        return self._blame_runtime(trials.runtime_of(good), trials.runtime_of(bad))

    def _blame_commit(
        self, trials: CommitTrials, placed: Sequence[Placed], history: History, boundary: Boundary
    ) -> None:
        release = placed[boundary.first_bad][1]
        subject = Subject(
            HistoryKind.COMMITS,
            self._name,
            Cell({}),
            list(history.steps),
            self._finds_fix,
            tuple(commit for commit, _ in placed),
            steps_of=lambda commits: trials.steps([(x, release) for x in commits]),
        )
        subject, history, boundary = within_merges(
            subject, history, boundary, self._criterion, self._source
        )
        _require_neighbours(history, boundary)
        history.confirm(boundary, self._criterion)
        self._found.blame(subject, boundary, self._source, self._page)
        later = subject.later_side(boundary, self._source)
        sha = subject.commits[later].sha[:10]
        if (later == boundary.last_good) == self._finds_fix:
            self._found.sentence = (
                f"The {'fix' if self._finds_fix else 'commit to blame'} is {sha}."
            )
        else:
            self._found.sentence = (
                f"The difference is commit {sha}, which {self._name} {self._old} has from a "
                f"branch of its own, and {self._new} lacks."
            )

    def _blame_runtime(self, good: str, bad: str) -> None:
        framework, link = FRAMEWORKS[leader_of(self._name)], None
        old, new = (tag_of(framework.name, x, self._tags) for x in sorted((good, bad), key=Version))
        if old and new:
            link = framework.compiled_changes(
                lambda file: self._git.read(self._folder, old, file),
                lambda file: self._git.read(self._folder, new, file),
            )
        name = framework.runtime or ""
        self._found.compiled = CompiledChange(package=name, last_good=good, first_bad=bad, url=link)
        self._found.sentence = (
            f"The change is in the compiled half: with the same Python code of {framework.name}, "
            f"{name} {good} is good and {name} {bad} is bad."
        )


def _require_neighbours(history: History, boundary: Boundary) -> None:
    """Raise if steps that cannot be run, or that fail in another way, hide the boundary."""
    good, bad = boundary.last_good, boundary.signature_from
    if between := [at for at in sorted(history.done) if good < at < bad]:
        ends = " and ".join(history.steps[at].label for at in (good, bad))
        raise NoAnswer(
            f"it changes between {ends}, and {counted(bad - good - 1, 'step')} between them "
            f"cannot be judged. {_what_happens(history, between[0])}"
        )


def _what_happens(history: History, at: int) -> str:
    label, result = history.steps[at].label, history.results[at]
    if not result.outcome.ran:
        return f"Commit {label} cannot be run: {result.reason}"
    if result.error or result.reason:
        return f"Commit {label} {how_it_fails(result)}"
    return f"Commit {label} {'passes' if not result.metrics else 'gives another number'}"
