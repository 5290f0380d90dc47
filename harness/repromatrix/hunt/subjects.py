"""What a bisection is over, from its flags: a package's releases, dates or a checkout's commits."""

from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.commands.workbench import Workbench
from repromatrix.errors import InputError
from repromatrix.hunt.line import Step
from repromatrix.inputs.git import Commit
from repromatrix.runner.job import State
from repromatrix.search import histories
from repromatrix.search.fixed_axes import candidate_cells, choose_cell, sole_repro
from repromatrix.search.histories import Ends
from repromatrix.search.prober import Trial
from repromatrix.study.cells import PYTHON, package_axes
from repromatrix.study.load import axis_name
from repromatrix.study.matrix import arranged, find_axis
from repromatrix.study.model import Repro
from repromatrix.study.values import is_name

RELEASES, DATES, COMMITS = "releases", "dates", "commits"


@dataclass(frozen=True)
class Subject:
    kind: str
    name: str
    repro: Repro
    cell: dict[str, str]
    steps: list[Step]
    finds_fix: bool
    repository: Path | None = None
    commits: tuple[Commit, ...] = ()


def choose_subject(
    bench: Workbench, package: str | None, ends: Ends, every_release: bool
) -> Subject:
    repro = sole_repro(bench)
    source = repro.spec.source
    given = [end for end in (ends.good, ends.bad) if end]
    if package is None and any(map(histories.looks_like_day, given)):
        return _dates(bench, repro, ends)
    axes = list(package_axes(bench.pairings[0].cell))
    has_jax = "jax" in axes
    are_versions = bool(given) and all("." in end and end[0].isdigit() for end in given)
    if source and (package == source or (package is None and not (has_jax and are_versions))):
        return _commits(bench, repro, source, ends)
    if package is None and len(axes) == 1:
        package = axes[0]
    if package is None and not has_jax:
        raise InputError(
            "say what to search: --package NAME for releases, dates such as --good 2024-03-01, "
            "or --source NAME=PATH for commits."
        )
    if package and not is_name(package):
        raise InputError(f"--package: {package!r} is not the name of a package. Write it as jax.")
    return _releases(bench, repro, axis_name(package or "jax"), ends, every_release)


def _releases(bench: Workbench, repro: Repro, package: str, ends: Ends, every: bool) -> Subject:
    releases = histories.releases_between(package, ends, bench.tools, every_release=every)
    axis = find_axis(bench.pairings[0].cell, package) or package

    def steps_in(cell: dict[str, str]) -> list[Step]:
        steps = histories.release_steps(
            releases, lambda version: bench.planner.job(repro, arranged(cell | {axis: version}))
        )
        # With no --bad, the end is the newest release that this cell can run.
        last = next((s for s in reversed(steps) if ends.bad or _is_runnable(s)), steps[-1])
        return steps[: steps.index(last) + 1] if steps.index(last) else steps

    def ends_in(cell: dict[str, str]) -> list[Trial]:
        steps = steps_in(cell)
        return [step.trial() for step in (steps[:1] if ends.good else []) + steps[-1:]]

    cell = choose_cell(candidate_cells(bench, [package]), ends_in, bench)
    steps = steps_in(cell)
    finds_fix = Version(steps[0].label) > Version(steps[-1].label)
    name = PYTHON if package == PYTHON else canonicalize_name(package)
    return Subject(RELEASES, name, repro, cell, steps, finds_fix)


def _is_runnable(step: Step) -> bool:
    return step.trial().job.state is State.RUNNABLE


def _dates(bench: Workbench, repro: Repro, ends: Ends) -> Subject:
    cells = [package_axes(pairing.cell) for pairing in bench.pairings]
    # An axis that was not narrowed to one value moves with the date.
    moving = [axis for axis in cells[0] if len({cell.get(axis) for cell in cells}) > 1]
    repro = replace(repro, requires=(*repro.requires, *moving))
    if not (repro.requires or repro.spec.no_deps or repro.installs_project):
        raise InputError("over dates, something must be free to move. Name it, as in --with jax.")
    cell = candidate_cells(bench, moving)[0]
    steps = histories.day_steps(ends, repro, cell, bench)
    return Subject(DATES, "the index", repro, cell, steps, steps[0].label > steps[-1].label)


def _commits(bench: Workbench, repro: Repro, source: str, ends: Ends) -> Subject:
    checkout = bench.evaluator.checkouts.get(source)
    if checkout is None:
        raise InputError(f"a search over commits needs the checkout. Give --source {source}=PATH.")
    folder = checkout.folder
    commits = histories.commits_between(ends, folder, checkout.commit or "HEAD", bench.tools)

    def steps_in(cell: dict[str, str]) -> list[Step]:
        return histories.commit_steps(commits, folder, bench.planner.job(repro, cell), bench)

    cell = choose_cell(candidate_cells(bench, []), lambda c: [steps_in(c)[-1].trial()], bench)
    finds_fix = not bench.tools.git.history(folder, commits[0].sha, commits[-1].sha)
    return Subject(COMMITS, source, repro, cell, steps_in(cell), finds_fix, folder, tuple(commits))


def into_merge(subject: Subject, newer: int, bench: Workbench) -> Subject | None:
    """If the newer side of a boundary is a merge, the commits that it brought in."""
    merge, folder = subject.commits[newer], subject.repository
    if folder is None or len(merge.parents) < 2:
        return None
    commits = bench.tools.git.merged_by(folder, merge)[:: -1 if subject.finds_fix else 1]
    steps = histories.commit_steps(commits, folder, subject.steps[0].trial().job, bench)
    return replace(subject, steps=steps, commits=tuple(commits)) if len(commits) > 1 else None
