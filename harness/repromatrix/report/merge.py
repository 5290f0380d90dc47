"""Join the runs of several shards or machines into one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from repromatrix.report.coordinates import (
    CellKey,
    Machine,
    cell_as_flags,
    cell_key,
    in_cell_order,
    machine_of,
    stands_for,
)
from repromatrix.report.marks import mark_of, measured
from repromatrix.report.provenance import DATE_RULE_SEPARATOR, incompleteness_notes, shards_present
from repromatrix.results import Blamed, Outcome, Result, Run, text_key
from repromatrix.text import one_line

# A verdict outranks all of these.
_PRECEDENCE = {Outcome.NOT_RUN: 0, Outcome.ERROR: 1, Outcome.IMPOSSIBLE: 2}


@dataclass(frozen=True)
class Merged:
    run: Run
    warnings: list[str]


def merge_runs(runs: Sequence[Run]) -> Merged:
    texts: dict[str, str] = {}
    cells: dict[CellKey, dict[Machine, list[Result]]] = defaultdict(lambda: defaultdict(list))
    platforms = {r.hardware.platform for run in runs for r in run.results if r.hardware}
    for run in runs:
        # Keys are made anew, since two files from other programs may use one key for two texts.
        keys = {key: text_key(text) for key, text in run.texts.items()}
        texts |= {keys[key]: text for key, text in run.texts.items()}
        for result in run.results:
            files = {name: keys[key] for name, key in result.files.items() if key in keys}
            platform = result.hardware.platform if result.hardware and len(platforms) > 1 else None
            placed = result.model_copy(update={"files": files, "platform": platform})
            cells[cell_key(placed)][machine_of(placed)].append(placed)

    warnings: list[str] = []
    results: list[Result] = []
    for by_machine in cells.values():
        for machine, candidates in by_machine.items():
            best = _best(candidates, warnings)
            if measured(best) or not any(stands_for(machine, other) for other in by_machine):
                results.append(best)

    repros = {name: info for run in runs for name, info in run.repros.items()}
    for run in runs:
        # A machine that could not run a repro may not have had its checkout either.
        judged = {result.repro for result in run.results if measured(result)}
        repros |= {name: info for name, info in run.repros.items() if name in judged}
    searches = {(s.repro, s.package, s.summary): s for run in runs for s in run.searches}
    divergences = {(d.repro, *d.sides): d for run in runs for d in run.divergences}
    date_rules = list(
        dict.fromkeys(rule for run in runs for rule in run.as_of.split(DATE_RULE_SEPARATOR))
    )
    if len(date_rules) > 1:
        warnings.append(f"The runs have different date rules: {one_line(', '.join(date_rules))}.")
    merged = Run(
        title=next((run.title for run in runs if run.title), ""),
        created=max((run.created for run in runs), key=_comparable_time),
        as_of=DATE_RULE_SEPARATOR.join(date_rules),
        interrupted=any(run.interrupted for run in runs),
        shard=_partial_shards(runs),
        repros=repros,
        results=_in_order(results, list(repros)),
        searches=list(searches.values()),
        divergences=list(divergences.values()),
        blamed=merge_causes(cause for run in runs for cause in run.blamed),
        texts={key: texts[key] for result in results for key in result.files.values()},
    )
    return Merged(merged, [*warnings, *incompleteness_notes(merged)])


def cause_key(cause: Blamed) -> object:
    """Return what the same cause has in common wherever it is seen."""
    return frozenset((x.package, x.last_good, x.first_bad) for x in cause.culprits) or cause.summary


def merge_causes(found: Iterable[Blamed]) -> list[Blamed]:
    """Return each cause once, with every place where it was seen. The explained come first."""
    causes: dict[object, Blamed] = {}
    for each in found:
        key = cause_key(each)
        first = causes.setdefault(key, each)
        more = [place for place in each.places if place not in first.places]
        causes[key] = first.model_copy(update={"also": [*first.also, *more]})
    return sorted(causes.values(), key=lambda cause: not cause.culprits)


def _comparable_time(time: datetime | None) -> float:
    return time.timestamp() if time else 0


def _best(candidates: list[Result], warnings: list[str]) -> Result:
    """Choose one result for a cell: by outcome, then by date, then from the last file given."""
    best = max(
        reversed(candidates),
        key=lambda r: (
            _PRECEDENCE.get(r.outcome, 3),
            r.preflight is not None,
            _comparable_time(r.preflight.finished if r.preflight else r.finished),
        ),
    )
    others = sorted(
        {mark_of(r).key for r in candidates if measured(r) and r.outcome != best.outcome}
    )
    if not others:
        return best
    note = f"Another run gave {' and '.join(others)}; the latest, {mark_of(best).key}, is kept."
    warnings.append(f"{one_line(best.repro)} {cell_as_flags(best)}: {note}")
    return best.model_copy(update={"notes": [*best.notes, note]})


def _partial_shards(runs: Sequence[Run]) -> str | None:
    """Return a label such as `1,3/3` for the shards present, or None if none is missing."""
    labels = [
        f"{','.join(map(str, sorted(parts)))}/{total}"
        for total, parts in sorted(shards_present(run.shard for run in runs).items())
        if not parts.issuperset(range(1, total + 1))
    ]
    return " ".join(labels) or None


def _in_order(results: list[Result], repros: list[str]) -> list[Result]:
    """Sort results by repro and then by cell, however the study was split."""
    position = {name: index for index, name in enumerate(repros)}
    by_cell = in_cell_order(results)
    return sorted(by_cell, key=lambda x: (position.get(x.repro, len(position)), x.repro))
