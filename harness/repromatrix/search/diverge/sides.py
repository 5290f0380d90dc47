"""Run the program on one side, plainly or with the recorder, and keep what each run showed."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache

from repromatrix.frameworks import FRAMEWORKS
from repromatrix.guest import GUEST
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import signature_of
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.diverge.recording import Recording
from repromatrix.study.axes import VARIABLE_KIND
from repromatrix.study.job import RECORD, Overlay
from repromatrix.text import sentence

_HASH_SEED, _NEW_HASH = "PYTHONHASHSEED", (3, 11)
_SLOWER = 20
"""By how much a recorded run's time limit is raised. Plain Python is slowed the most."""


@dataclass(frozen=True)
class Fetch:
    track: str
    count: int
    path: str | None = None
    part: int = 0


@dataclass(frozen=True)
class Order:
    """What the recorder is to do."""

    watch: str = "values"
    """`values`, `calls`, `nan`, or `nothing`."""
    run: int = 0
    """Tells a repeat from the run that the store has."""
    share: float = 0.3
    """The time for arrays, as a part of the program's own. Beyond it they are sampled."""
    windows: Mapping[str, tuple[int, int, int]] = field(default_factory=dict)
    fetch: Fetch | None = None
    within: tuple[str, int] | None = None
    """For `calls`: the track and the start of the statement to look into."""
    compiles: bool = True
    only_odd: bool = False
    seconds: float = 60
    masks: Sequence[str] = ()
    """For `nan`: the tracks whose infinities are known to be deliberate."""

    @property
    def stops(self) -> bool:
        return bool(self.fetch or self.within)


@dataclass
class Side:
    trial: Trial
    space: SearchSpace
    records: list[Recording] = field(default_factory=list)
    """Those of its values, oldest first."""
    plain: Evaluation | None = None

    @property
    def label(self) -> str:
        return self.trial.label

    @property
    def is_stopped_by_the_clock(self) -> bool:
        has_timed_out = bool(self.plain and self.plain.result.outcome is Outcome.TIMEOUT)
        return has_timed_out or isinstance(self.trial.plan.job.repro.spec.pass_after, float)

    def trial_for(self, order: Order, purpose: str, **axes: str) -> Trial:
        job = self.trial.plan.job
        spec = job.repro.spec
        changes: dict[str, object] = {"repeat": 1}
        if self.plain and self.plain.result.outcome is not Outcome.TIMEOUT:
            changes["timeout"] = spec.time_limit * _SLOWER
        if order.stops:  # before it could report its metrics, or fail
            changes |= {"bounds": {}, "expect": None}
            changes |= {"pass_after": None} if isinstance(spec.pass_after, float) else {}
        known = [name for name, each in FRAMEWORKS.items() if each.recording]
        ordered = json.dumps({**asdict(order), "frameworks": known}, sort_keys=True)
        job = replace(
            job,
            repro=job.repro.with_keys(**changes),
            cell=job.cell | axes,
            recorder=Overlay({**_recorder_files(), "order.json": ordered.encode()}),
            outputs=(RECORD,),
        )
        label, plan = f"{self.label}, {purpose}", self.space.plan_job(job)
        return replace(self.trial, label=label, plan=plan, is_stopped=order.stops)


def record_of(done: Evaluation) -> Recording:
    return Recording.read(done.files[RECORD]) if RECORD in done.files else Recording()


def run_plainly(sides: Sequence[Side], experiment: Experiment) -> None:
    experiment.expects_noise = True  # repeats that disagree are what `unseeded` is for
    for side, done in zip(sides, experiment.run([x.trial for x in sides]), strict=True):
        if not done.result.outcome.ran:
            raise NoAnswer(f"{side.label} cannot be run: {sentence(done.result.reason)}")
        side.plain = done


def reseeding(sides: Sequence[Side], seed: int) -> dict[str, str]:
    """Return an axis that reorders sets, if the sides' Pythons hash strings in different ways."""
    pythons = (re.findall(r"\d+", x.plain.result.python or "")[:2] for x in sides if x.plain)
    hashes = {tuple(map(int, each)) >= _NEW_HASH for each in pythons}
    is_free = all(_HASH_SEED not in x.trial.plan.job.program().variables for x in sides)
    return {VARIABLE_KIND.prefix + _HASH_SEED: str(seed)} if is_free and len(hashes) > 1 else {}


def check_recorded(side: Side, done: Evaluation, record: Recording) -> None:
    if not done.result.outcome.ran:
        raise NoAnswer(f"{side.label} cannot be recorded: {done.result.reason}.")
    if not record.has("began"):
        raise NoAnswer(
            f"On {side.label}, no line of your own Python files ran in a main thread, so there is "
            "nothing to record. Give a script, or a command that runs the files of this folder."
        )
    if record.has("displaced"):
        raise NoAnswer(
            "The program installs a tracer of its own, which ends the recording. Turn off "
            "coverage and debuggers, as with pytest's --no-cov."
        )


def ending_differs(one: Evaluation, other: Evaluation, noisy: frozenset[str]) -> str:
    """Say how two runs ended differently, if they did, but for the metrics that are noisy."""
    first, second = one.result, other.result
    fails = Outcome.PASS not in (first.outcome, second.outcome)
    if first.outcome is not second.outcome or (
        fails and signature_of(first) != signature_of(second)
    ):
        return f"{first.reason or first.outcome} became {second.reason or second.outcome}"
    moved = sorted(moved_metrics(one, other) - noisy)
    return ", ".join(
        f"{x} {first.metrics.get(x)} became {second.metrics.get(x)}" for x in moved[:3]
    )


def moved_metrics(one: Evaluation, other: Evaluation) -> frozenset[str]:
    first, second = one.result.metrics, other.result.metrics
    return frozenset(name for name in first | second if first.get(name) != second.get(name))


def check_undisturbed(
    side: Side, recorded: Evaluation, noisy: frozenset[str], experiment: Experiment
) -> str | None:
    """Raise if recording changed how the program ends. Return a note if that cannot be told."""
    assert side.plain
    if side.is_stopped_by_the_clock:
        return f"{side.label} was stopped by the clock, so only what ran by then is compared"
    if not ending_differs(side.plain, recorded, noisy):
        return None
    again = experiment.run([side.trial_for(Order("nothing"), "plainly again")])[0]
    noisy |= moved_metrics(side.plain, again)
    if change := ending_differs(side.plain, again, noisy):
        return f"{side.label} does not end alike each time, even unrecorded: {change}"
    if change := ending_differs(side.plain, recorded, noisy):
        raise NoAnswer(
            f"Recording changes how the program ends on {side.label}: {change}. It may depend on "
            "its own speed, so no line is named. `repromatrix blame` can still find the package."
        )
    return None


@cache
def _recorder_files() -> dict[str, bytes]:
    """They are part of an attempt's key, so a record is never read by another release."""
    files = {path.name: path for path in (GUEST / "recorder").glob("*.py")}
    files |= {f"{name}.py": each.recording for name, each in FRAMEWORKS.items() if each.recording}
    return {name: path.read_bytes() for name, path in files.items()}
