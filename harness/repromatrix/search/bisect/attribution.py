"""Find what is to blame at a boundary. The date moves other packages with the searched one."""

from dataclasses import dataclass, field

from repromatrix.results import Culprit
from repromatrix.search.blame.culprits import describe_culprits, find_culprits
from repromatrix.search.blame.environment_diff import EnvironmentDiff, can_compare
from repromatrix.search.blame.pins import changes_link, commit_link, pin_for
from repromatrix.search.core.algorithms import Boundary, Status
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.experiment import SamplingCriterion, Trial, TrialRunner
from repromatrix.search.core.history import History
from repromatrix.search.core.space import RELEASES, CommitSource, SearchSpace, Subject
from repromatrix.study.axes import PYTHON


@dataclass(frozen=True)
class Attribution:
    changed: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    culprits: list[Culprit] = field(default_factory=list)
    confirmed: bool | None = None
    remark: str = ""
    notes: list[str] = field(default_factory=list)
    link: str | None = None


def attribute_commit(subject: Subject, boundary: Boundary, repository: CommitSource) -> Attribution:
    labels = [subject.steps[at].label for at in (boundary.last_good, boundary.first_bad)]
    old, new = reversed(labels) if subject.finds_fix else labels
    origin = repository.git.origin(repository.checkout.folder)
    return Attribution(link=commit_link(origin, old, new))


def attribute(
    subject: Subject,
    history: History,
    boundary: Boundary,
    criterion: Criterion | SamplingCriterion,
    space: SearchSpace,
    checks: TrialRunner,
) -> Attribution:
    sides = (boundary.last_good, boundary.first_bad)
    labels = subject.steps[sides[0]].label, subject.steps[sides[1]].label
    good, bad = (history.results[at] for at in sides)
    accused = subject.name if subject.kind == RELEASES else None

    def as_culprit(name: str) -> Culprit:
        return Culprit(
            package=name,
            last_good=labels[0],
            first_bad=labels[1],
            exact=boundary.exact,
            pin=pin_for(name, *labels, boundary.exact),
            link=changes_link(name, labels, good.cell[PYTHON], space.sources),
        )

    if space.repro.spec.resolve_only or not can_compare(bad):
        return Attribution(culprits=[as_culprit(accused)] if accused else [])
    environment = subject.steps[boundary.first_bad].trial().plan.job.environment
    diff = EnvironmentDiff(environment, good, bad)
    is_guilty = diff.changes == [accused]
    if accused and not is_guilty:
        label = f"{labels[0]}, but {accused} {labels[1]}"
        alone = Trial(label, space.plan(*diff.between([accused])))
        can_move_alone = checks.conflicts([alone.plan]) == [None]
        is_guilty = can_move_alone and checks.statuses([alone], criterion) == [Status.BAD]
    notes: list[str] = []
    if not is_guilty:
        culprits, notes = find_culprits(diff, criterion, space, checks)
        # A removed package comes back wherever it is needed. So if it matters only together
        # with the accused, it is the accused that stopped needing it.
        dropped = [culprit.package for culprit in culprits if culprit.first_bad is None]
        if [x.package for x in culprits if x.package not in dropped] != [accused]:
            but = f" But changing {accused} alone does not bring the failure." if accused else ""
            remark = f"{but} {describe_culprits(culprits)}"
            return Attribution(diff.changed, culprits, False if accused else None, remark, notes)
        notes += [
            f"{accused} {labels[1]} no longer brings in {name}; requiring it is another fix"
            for name in dropped
        ]
    return Attribution(diff.changed, [as_culprit(subject.name)], True, notes=notes)
