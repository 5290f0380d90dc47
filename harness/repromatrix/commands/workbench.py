"""Wire a study to this host: its tools, store, planner, backend and evaluator."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from repromatrix.backends.protocol import Backend
from repromatrix.commands.choose_study import choose_study, filters_of
from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.placement import choose_placement
from repromatrix.errors import InputError
from repromatrix.inputs.checkouts import find_checkouts
from repromatrix.inputs.snapshot import Snapshots
from repromatrix.listener import Listener
from repromatrix.plan.select import select
from repromatrix.resolve.sources import Toolbox
from repromatrix.runner.attempts import Attempts
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.job import Job, Site
from repromatrix.runner.locks import Locks
from repromatrix.runner.planner import Planner, verify_requirements
from repromatrix.settings import load_settings
from repromatrix.store.database import Store
from repromatrix.study.cells import Cell
from repromatrix.study.matrix import Pairing, expand
from repromatrix.study.model import Study
from repromatrix.system.folders import run_folder


@dataclass(frozen=True)
class Workbench:
    study: Study
    pairings: Sequence[Pairing]
    tools: Toolbox
    store: Store
    evaluator: Evaluator
    listener: Listener

    @property
    def planner(self) -> Planner:
        return self.evaluator.planner

    @property
    def backend(self) -> Backend:
        return self.evaluator.attempts.backend

    @property
    def parallel(self) -> int:
        return self.evaluator.attempts.slots.count

    def latest_in(self, cell: Cell) -> frozenset[str]:
        """The axes on which the study asks for this cell's value as `latest`."""
        return frozenset(a for p in self.pairings for a in p.latest if cell.get(a) == p.cell[a])

    def jobs(self) -> list[Job]:
        return [self.planner.job(p.repro, p.cell, p.latest) for p in self.pairings]


@contextmanager
def open_workbench(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    *,
    out: Path | None = None,
    needs_engine: bool = True,
) -> Iterator[Workbench]:
    """Every mistake of the user's is raised here, before anything is installed."""
    if execution.jobs is not None and execution.jobs < 1:
        raise InputError("-j: give 1 or more.")
    study = choose_study(selection)
    tools = Toolbox(load_settings(study.settings))
    pairings = select(expand(study, tools), filters_of(selection, study))
    known_sources = {repro.spec.source for repro in study.repros if repro.spec.source}
    checkouts = find_checkouts(selection.source, known_sources, tools)
    repros = {pairing.repro.name: pairing.repro for pairing in pairings}.values()
    for repro in repros:
        verify_requirements(repro, tools)

    with ExitStack() as stack:
        scratch = stack.enter_context(run_folder(tools.settings.cache))
        store = Store(study.folder, listener.say)
        stack.callback(store.close)
        placement = choose_placement(
            execution, pairings, tools, scratch, listener if needs_engine else Listener()
        )
        is_docker = placement.backend.name == "docker"
        site = Site(
            placement.backend.name,
            placement.gpus,
            execution.skip_gpu_check,
            {source: checkout is not None for source, checkout in checkouts.items()},
            has_engine=not (is_docker and needs_engine) or tools.engine.version is not None,
        )
        ours = (path for path in (study.file, out, tools.settings.cache) if path)
        evaluator = Evaluator(
            Planner(tools, site),
            Locks(tools, store, refresh=execution.refresh, force=execution.force),
            Attempts(
                placement.backend,
                store,
                placement.slots,
                placement.folder,
                placement.host,
                listener,
                execution.force,
            ),
            Snapshots(scratch, tools.git, ours, listener.say),
            checkouts,
            study.diagnoses,
        )
        yield Workbench(study, pairings, tools, store, evaluator, listener)
