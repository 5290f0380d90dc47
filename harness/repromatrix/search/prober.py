"""Evaluate a search's probes, keep the list of them, and tell the failure sought from others."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from repromatrix.commands.workbench import Workbench
from repromatrix.diagnosis.signature import Signature, signature
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.results import Failure, Outcome, Result
from repromatrix.runner.job import Job
from repromatrix.search.answers import NoAnswer, Probe
from repromatrix.search.boundary import Mark
from repromatrix.system.parallel import map_in_parallel
from repromatrix.text import one_line


@dataclass(frozen=True)
class Trial:
    label: str
    job: Job
    source: Snapshot | None = None


@dataclass
class Trials:
    bench: Workbench
    probes: list[Probe] = field(default_factory=list)

    def run(self, trials: Sequence[Trial], round_: int = 0) -> list[Result]:
        bench = self.bench

        def evaluate(trial: Trial) -> Result:
            done = bench.evaluator.evaluate(trial.job, source=trial.source, round_=round_)
            bench.listener.finished(trial.job.label, None)
            stored = " (stored)" * done.result.cached
            why = "" if done.result.outcome is Outcome.PASS else one_line(done.result.reason, 80)
            said = f"{trial.label}: {done.result.outcome}{stored}"
            bench.listener.say(f"{said}, {why}" if why else said)
            return done.result

        results = map_in_parallel(evaluate, trials, bench.parallel, bench.tools.stop)
        for trial, result in zip(trials, results, strict=True):
            seen = result.model_dump(include={"outcome", "cached", "reason", "control"})
            self.probes.append(Probe(version=trial.label, **seen))
        for trial, result in zip(trials, results, strict=True):
            if result.outcome is Outcome.ERROR:
                raise NoAnswer(
                    f"The host broke at {trial.label}: {result.reason}. Rerun to resume."
                )
            if result.outcome is Outcome.FLAKY:
                raise NoAnswer(f"The program is flaky at {trial.label}: {result.reason}.")
        return results


@dataclass(frozen=True)
class Sought:
    """The failure to look for."""

    learned: Signature | None
    """None to go by the repro's `expect`."""
    conflicts_count: bool

    @classmethod
    def like(cls, bad: Result, job: Job) -> "Sought":
        by_expect = bad.outcome is Outcome.REPRODUCED
        return cls(None if by_expect else signature_of(bad), job.repro.spec.resolve_only)

    def mark(self, result: Result) -> Mark:
        if result.outcome is Outcome.PASS:
            return Mark.GOOD
        if not has_failed(result, self.conflicts_count):
            return Mark.SKIP
        if self.learned is None:
            return Mark.BAD if result.outcome is Outcome.REPRODUCED else Mark.OTHER
        return Mark.BAD if signature_of(result) == self.learned else Mark.OTHER


def has_failed(result: Result, conflicts_count: bool) -> bool:
    if result.outcome is Outcome.INSTALL_FAILED:
        return conflicts_count
    return result.outcome.ran and result.outcome is not Outcome.PASS


def signature_of(result: Result) -> Signature:
    """A timeout or a conflict has no error, and is a failure of its own kind."""
    return signature(result.error or Failure(type=result.outcome.value, message=""))


def check_ends(good: tuple[str, Result] | None, bad: tuple[str, Result], job: Job) -> Sought:
    """What to seek; or else why these ends allow no search."""
    spec = job.repro.spec
    bad_label, bad_result = bad
    for label, result in filter(None, (bad, good)):
        if result.outcome is not Outcome.PASS and not has_failed(result, spec.resolve_only):
            raise NoAnswer(f"{label} cannot be run: {result.reason}. Choose another end.")
    good_fails = good is not None and good[1].outcome is not Outcome.PASS
    if bad_result.outcome is Outcome.PASS:
        if good and good_fails:
            flags = shlex.join(["--good", bad_label, "--bad", good[0]])
            raise NoAnswer(
                f"The ends are swapped: {good[0]} fails and {bad_label} passes. Give {flags}."
            )
        advice = (
            "The known failure needs a GPU: add --cuda 12."
            if bad_result.control
            else "A bug may have lived between them: `bisect --all` tries every one."
        )
        raise NoAnswer(
            f"{'Both ends pass' if good else f'The bad end, {bad_label}, passes'}. {advice}"
        )
    if good and good_fails:
        doubt = "the script itself may be broken, or lack a requirement (--with)"
        if good[1].moved:
            doubt += (
                f"; or it is that {good[0]} has a later {', '.join(good[1].moved)} than its date "
                "gives, which an older --python may avoid"
            )
        raise NoAnswer(
            f"Both ends fail, so {doubt}. {good[0]}: {good[1].reason.rstrip('.')}. "
            f"{bad_label}: {bad_result.reason.rstrip('.')}."
        )
    if spec.expect and bad_result.outcome is not Outcome.REPRODUCED:
        raise NoAnswer(
            f"{bad_label} fails, but not with the expected {spec.expect}: {bad_result.reason}. "
            "Choose another --bad, or change `expect`."
        )
    return Sought.like(bad_result, job)
