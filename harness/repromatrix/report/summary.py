"""Work out once what every format shows."""

from collections import defaultdict

from repromatrix.report import provenance
from repromatrix.report.advice import coverage, verdict
from repromatrix.report.bisections import find_boundaries
from repromatrix.report.causes import group_causes
from repromatrix.report.grids import Panel
from repromatrix.report.recommend import recommend
from repromatrix.report.remarks import departure_statements, skip_statements
from repromatrix.report.suites import suite_of
from repromatrix.results import Result, Run
from repromatrix.study.cells import Cell
from repromatrix.text import one_line

ONLY_TESTED = "Only the versions shown were tested."
ABOUT = (
    "Made by repromatrix, a tool that runs a program on many versions of Python and its packages, "
    "and records where it works."
)


class ReproSection:
    """All that a report says about one repro."""

    def __init__(self, run: Run, repro: str, results: list[Result]) -> None:
        self.repro = repro
        self.name = one_line(repro, 120)
        self.info = run.info(repro)
        self.results = results
        self.searches = [search for search in run.searches if search.repro == repro]
        self.divergences = [each for each in run.divergences if each.repro == repro]
        self.panel = Panel(results)
        boundaries = find_boundaries(self.searches, results)
        self.verdict = verdict(results, boundaries, has_known_failure=self.info.expect is not None)
        self.coverage = coverage(results)
        self.recommendation = recommend(run, results, boundaries)
        self.departures = departure_statements(results)
        self.skips = skip_statements(results)
        self.suite = suite_of(results)

    @property
    def advice(self) -> str:
        recommended = self.recommendation.words if self.recommendation else ""
        return " ".join(filter(None, (recommended, self.verdict)))


class Summary:
    def __init__(self, run: Run) -> None:
        self.run = run = flag_controls(run)
        self.title = one_line(run.title, 80) or "Compatibility"
        by_repro: dict[str, list[Result]] = defaultdict(list)
        for result in run.results:
            by_repro[result.repro].append(result)
        self.sections = [ReproSection(run, name, results) for name, results in by_repro.items()]
        self.other_searches = [search for search in run.searches if search.repro not in by_repro]
        """These are the bisections of programs that have no results in this run."""
        self.causes = group_causes(run.results, run.searches)
        self.gaps = provenance.incompleteness_notes(run)
        on_gpus = provenance.gpu_statement(run.results), provenance.preflight_statement(run.results)
        self.caveats = " ".join(filter(None, [*on_gpus, *self.gaps]))
        """The caveats say whether anything ran on a GPU, and which results are missing."""
        self.provenance = provenance.provenance_statement(run.results, run.as_of)


def flag_controls(run: Run) -> Run:
    """Mark the CPU results of GPU-only repros as controls, which another program may not do."""
    gpu_only = {name for name, info in run.repros.items() if info.gpu_only}
    results = [
        result.model_copy(update={"control": True})
        if result.repro in gpu_only and result.outcome.ran and not Cell(result.cell).wants_gpu
        else result
        for result in run.results
    ]
    return run.model_copy(update={"results": results})
