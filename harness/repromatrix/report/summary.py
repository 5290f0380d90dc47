"""Work out once what every format shows."""

from collections import defaultdict
from dataclasses import dataclass

from repromatrix.report import advice, provenance
from repromatrix.report.causes import Cause, group_causes
from repromatrix.report.departures import departure_statements
from repromatrix.report.grids import Panel, arrange_grids
from repromatrix.report.recommend import Recommendation, recommend
from repromatrix.report.skips import skip_statements
from repromatrix.results import ReproInfo, Result, Run, SearchSummary
from repromatrix.study.cells import Cell
from repromatrix.text import one_line

ABOUT = (
    "Made by repromatrix, a tool that runs a program on many versions of Python and its packages, "
    "and records where it works."
)


@dataclass(frozen=True)
class ReproSection:
    """A section holds all that a report says about one repro."""

    name: str
    info: ReproInfo
    results: list[Result]
    panel: Panel
    verdict: str
    coverage: str
    recommendation: Recommendation | None
    searches: list[SearchSummary]
    departures: list[str]
    """Each is a sentence on how some cells differ from what was asked for."""
    skips: list[str]
    """Each is a sentence on the tests that some cells skipped."""

    @property
    def advice(self) -> str:
        recommended = self.recommendation.words if self.recommendation else ""
        return " ".join(filter(None, (self.verdict, recommended)))


@dataclass(frozen=True)
class Summary:
    run: Run
    title: str
    sections: list[ReproSection]
    causes: list[Cause]
    caveats: str
    """The caveats say whether anything ran on a GPU, and which results are missing."""
    incomplete: bool
    provenance: str
    other_searches: list[SearchSummary]
    """These are the bisections of programs that have no results in this run."""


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


def summarise(run: Run) -> Summary:
    run = flag_controls(run)
    by_repro: dict[str, list[Result]] = defaultdict(list)
    for result in run.results:
        by_repro[result.repro].append(result)
    gaps = provenance.incompleteness_notes(run)
    on_gpus = provenance.gpu_statement(run.results), provenance.preflight_statement(run.results)
    return Summary(
        run=run,
        title=one_line(run.title, 80) or "Compatibility",
        sections=[_section(run, name, results) for name, results in by_repro.items()],
        causes=group_causes(run.results, run.searches),
        caveats=" ".join(filter(None, [*on_gpus, *gaps])),
        incomplete=bool(gaps),
        provenance=provenance.provenance_statement(run.results, run.as_of),
        other_searches=[search for search in run.searches if search.repro not in by_repro],
    )


def _section(run: Run, name: str, results: list[Result]) -> ReproSection:
    info = run.repros.get(name, ReproInfo())
    return ReproSection(
        name=one_line(name, 120),
        info=info,
        results=results,
        panel=arrange_grids(results),
        verdict=advice.verdict(results, run.searches, has_known_failure=info.expect is not None),
        coverage=advice.coverage(results),
        recommendation=recommend(run, results),
        searches=[search for search in run.searches if search.repro == name],
        departures=departure_statements(results),
        skips=skip_statements(results),
    )
