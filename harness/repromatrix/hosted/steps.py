"""Run the studies in the order of their worth, and keep each verdict as soon as it is in."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from repromatrix.commands.run import document_of
from repromatrix.commands.shared.console import Progress, console, say
from repromatrix.commands.shared.evaluating import evaluate_all
from repromatrix.commands.shared.outputs import redactor_for
from repromatrix.commands.shared.setup import Execution, OpenStudy, open_study
from repromatrix.cuda.gpus import choose_gpus, read_gpus
from repromatrix.digest import digest
from repromatrix.hosted.kept import KeptResults
from repromatrix.hosted.studies import ACCEPTANCE, CANONICAL, LEADS
from repromatrix.problems import Obstacle
from repromatrix.report.marks import measured, tally_line
from repromatrix.results import Outcome, Result, Run
from repromatrix.runner.evaluation import Evaluation, not_attempted
from repromatrix.store.keys import repro_digest
from repromatrix.study.axes import CUDA
from repromatrix.study.filters import select_jobs
from repromatrix.study.flags import Selection
from repromatrix.study.job import Job
from repromatrix.system.textfile import write_atomically
from repromatrix.text import counted

_NO_GPU = (
    "This machine has no GPU, so no CUDA cell will run, and each is recorded as not-run.\n"
    "On Colab, choose a GPU under Runtime > Change runtime type. On Kaggle, choose an accelerator."
)
_NOT_ACCEPTED = (
    "No cell of the acceptance study worked on this GPU, so the other studies were not started.\n"
    "Please send the results all the same. To go on, name the repros to run with --repro."
)


@dataclass(frozen=True)
class StudyStep:
    title: str
    study: str
    values: frozenset[tuple[str, str]] = frozenset()
    """What a job must have: values of its axes, and its repro's name."""

    def takes(self, job: Job) -> bool:
        return self.values <= {("repro", job.repro.name), *job.cell.items()}


_BRAX = frozenset({("repro", "brax-sac-eval")})
# A job belongs to the first step that takes it.
STEPS = (
    StudyStep("The acceptance study", ACCEPTANCE),
    StudyStep("brax on the jax of its bug report", CANONICAL, _BRAX | {("jax", "0.5.0")}),
    StudyStep("The leads on brax's failure", LEADS),
    StudyStep("brax on the other releases", CANONICAL, _BRAX),
    StudyStep("The rest of the canonical study", CANONICAL),
)


class _Progress(Progress):
    """Shows each stage, since a notebook is otherwise silent for many minutes."""

    on_result: Callable[[str], None] | None = None

    def stage(self, job: str, doing: str) -> None:
        super().stage(job, doing)
        self.say(f"  {doing} {job}")

    def finished(self, job: str, result: Result | None) -> None:
        if result and self.on_result:
            self.on_result(job)
        # Where none of a step's jobs can run, its tally says enough.
        super().finished(job, result if self._total else None)


def run_steps(selection: Selection, kept: KeptResults) -> bool:
    """Run what the selection leaves of each step, and tell whether the last was reached."""
    has_gpu = bool(choose_gpus(read_gpus(), None))
    if not has_gpu:
        say(_NO_GPU)
    progress = _Progress(console(stderr=True), verbose=False)
    with ExitStack() as stack:
        parts = {}
        for study in dict.fromkeys(step.study for step in STEPS):
            whole = Selection(target=study, source=selection.source if study == CANONICAL else ())
            opened = stack.enter_context(open_study(whole, Execution(backend="venv"), progress))
            parts[study] = _StudyRun(opened, whole, kept, progress)
        waiting = _chosen([part.opened for part in parts.values()], selection)
        write_atomically(kept.unfinished_mark, "")
        for step in STEPS:
            part = parts[step.study]
            jobs = [job for job in part.opened.jobs if id(job) in waiting and step.takes(job)]
            waiting -= set(map(id, jobs))
            if not jobs:
                continue
            say(f"\n== {step.title}: {counted(len(jobs), 'cell')}")
            # If CUDA is broken here, a hundred failures would be blamed on their versions.
            is_gate = step.study == ACCEPTANCE and has_gpu and not selection.repro
            results = part.run(jobs, again=is_gate and not _show_a_working_gpu(part.verdicts(jobs)))
            say(f"{step.title}: {tally_line(results)}")
            if is_gate and not _show_a_working_gpu(results):
                say(_NOT_ACCEPTED)
                return False
    kept.unfinished_mark.unlink(missing_ok=True)
    return True


def _chosen(studies: Sequence[OpenStudy], selection: Selection) -> set[int]:
    """Return the ids of the jobs to run. CPU cells are among them only if `--only` names `cuda`."""
    jobs = [job for opened in studies for job in opened.jobs]
    if not any(text.startswith(f"{CUDA}=") for text in selection.only):
        jobs = [job for job in jobs if job.cell.wants_gpu]
    first = studies[0]
    chosen = select_jobs(jobs, selection, first.study, has_gpu=bool(first.executor.gpus))
    return set(map(id, chosen))


def _show_a_working_gpu(results: Sequence[Result]) -> bool:
    as_expected = (Outcome.PASS, Outcome.REPRODUCED)
    return any(result.device == "gpu" and result.outcome in as_expected for result in results)


def _unless_killed(evaluation: Evaluation) -> Evaluation:
    """Take the verdict from a program that may have died of what else ran, or with the machine."""
    error = evaluation.result.error
    if not (error and error.type in ("SIGKILL", "OutOfMemory")):
        return evaluation
    problem = Obstacle(f"the program was killed ({error.type})", "run the notebook again")
    return not_attempted(evaluation.plan, Outcome.ERROR, problem)


@dataclass(frozen=True)
class _StudyRun:
    opened: OpenStudy
    selection: Selection
    kept: KeptResults
    progress: _Progress

    def verdicts(self, jobs: Sequence[Job]) -> list[Result]:
        return [result for job in jobs if (result := self.kept.verdict(self._name(job)))]

    def run(self, jobs: Sequence[Job], *, again: bool) -> list[Result]:
        """Return the jobs' results, and run only those that have no verdict yet."""
        earlier = [] if again else self.verdicts(jobs)
        if earlier:
            say(f"{counted(len(earlier), 'cell')} finished earlier, and will not run again")
        left = [job for job in jobs if again or not self.verdicts([job])]
        done: dict[str, Evaluation] = {}

        def keep(label: str) -> None:
            if measured(done[label].result):
                name = self._name(done[label].plan.job)
                self.kept.add_verdict(name, self._as_run([done[label]]))

        self.progress.on_result = keep
        try:
            plans = list(map(self.opened.evaluator.plan, left))
            evaluate_all(self.opened, plans, None, _unless_killed, self.progress, done)
        finally:
            if others := [each for each in done.values() if not measured(each.result)]:
                self.kept.add_others(self._as_run(others))
            self.kept.join()
        return [*earlier, *(each.result for each in done.values())]

    def _as_run(self, evaluations: Sequence[Evaluation]) -> Run:
        # The canonical study's commands then read as they do in the published table.
        is_default = self.selection.target == CANONICAL
        selection = replace(self.selection, target=None) if is_default else self.selection
        redactor = redactor_for([each.plan.job for each in evaluations])
        return redactor.run(document_of(self.opened, selection, evaluations))

    def _name(self, job: Job) -> str:
        """Name a job's verdict. As in the store, it holds for one model of GPU and one driver."""
        present = self.opened.executor.gpus if job.cell.wants_gpu else ()
        gpus = sorted({(gpu.name, gpu.driver) for gpu in present})
        checkout = job.repro.spec.source and repro_digest(job.repro, self.opened.snapshots)
        return f"{job.repro.name}-{digest(dict(job.cell), gpus, checkout)}"
