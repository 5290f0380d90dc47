"""A search, on one side, for the line that makes the NaN or the infinity in a result."""

import re
from dataclasses import dataclass
from typing import Any

from repromatrix.results import Outcome, Result
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.diverge import describing
from repromatrix.search.diverge.answer import Difference, Divergence
from repromatrix.search.diverge.calls import CallNode
from repromatrix.search.diverge.causes import look_into, traceback_to
from repromatrix.search.diverge.provenance import maker_in
from repromatrix.search.diverge.recording import Line, Recording, Within
from repromatrix.search.diverge.sides import (
    Order,
    Side,
    check_recorded,
    check_undisturbed,
    record_of,
    run_plainly,
)
from repromatrix.search.diverge.summaries import ValueSummary
from repromatrix.text import listed

_MOST_MASKS = 4
_COMPARED = "(compared)"
"""The recorder's name for a value that a statement compares, and never stores."""
_KINDS = ("nan", "inf", "-inf")
_MENTIONS_ONE = re.compile(r"\b(?:nans?|infs?|infinit\w+|finite)\b", re.I)
_DEMANDS_NONE = re.compile(r"assert (?!not ).*\bisfinite\(|assert not .*\bis(?:nan|inf)\(")
# The ways in which one reaches a result, the most telling first.
_REACHES = {
    "raised": "It reaches {}, which fails.",
    "shown": "It reaches what {} prints.",
    "handed": "It reaches {}.",
    "decided": "It decides, through a comparison, what {} prints.",
    "last": "It reaches the last value that the program computes.",
}


@dataclass(frozen=True)
class _Origin:
    line: Line
    within: Within
    path: str
    summary: ValueSummary
    mask: Line | None
    """Where the deliberate value among its inputs was made."""
    is_given: bool
    """Whether an input held one that no line was seen to make."""
    reaches: str

    @classmethod
    def read(cls, how: str, made: dict[str, Any], sink: dict[str, Any] | None) -> "_Origin":
        return cls(
            Line(*made["place"]),
            Within(*made["within"]),
            made["name"],
            ValueSummary.read(made["summary"]),
            made["mask"] and Line(*made["mask"]),
            made["is_given"],
            _REACHES[how].format(sink and Line(*sink["place"])),
        )


def find_nan(side: Side, experiment: Experiment, notes: list[str]) -> Divergence:
    answer = Divergence(repro=side.space.repro.name, sides=[side.label], notes=notes)
    experiment.so_far = lambda: "" if answer.first else "The line is not yet found."
    with experiment.running():
        run_plainly([side], experiment)
        _search(side, experiment, answer)
    return describing.finished(answer, [answer.summary], experiment)


def _search(side: Side, experiment: Experiment, answer: Divergence) -> None:
    masks: list[str] = []
    while True:
        done = experiment.run([side.trial_for(Order("nan", masks=tuple(masks)), "recorded")])[0]
        record = record_of(done)
        check_recorded(side, done, record)
        if not masks:
            answer.notes += filter(None, [check_undisturbed(side, done, frozenset(), experiment)])
            answer.notes += describing.about_gaps([record])
        if not (origin := _origin_of_result(record, done.result)):
            return _conclude_without_one(record, done.result, answer)
        _fill_in(answer, origin, None)
        maker: CallNode | None = None
        for compiles in (False, True):
            withins = [origin.within]
            (tree,) = look_into([side], withins, experiment, compiles=compiles, only_odd=True)
            if tree and origin.path == _COMPARED:
                tree.root.outputs[_COMPARED] = _last_odd_result(tree.root) or origin.summary
            made = tree and tree.has_finished and tree.root.outputs.get(origin.path)
            if tree and made and made.odd:
                maker = maker_in(tree.root, origin.path)
                break
            if tree and made and tree.is_uncompiled:
                answer.notes.append("with compilation off, that line's result is finite")
                return None
        else:
            return None
        if maker or origin.summary.odd[0] or len(masks) == _MOST_MASKS:
            return _fill_in(answer, origin, maker)
        # It is a mask that a compiled function or a library makes, which only now could be seen.
        masks.append(origin.within.track)
        answer.differs, answer.first, answer.summary = None, None, ""


def _last_odd_result(statement: CallNode) -> ValueSummary | None:
    results = (x for call in reversed(statement.children) for x in call.outputs.values())
    return next((each for each in results if each.odd), None)


def _origin_of_result(record: Recording, result: Result) -> _Origin | None:
    """The result is what the program fails on, or else the last thing that it shows or saves."""
    last = {how: (made, sink) for how, made, sink in record.events.get("reached", ())}
    has_failed = result.outcome is not Outcome.PASS
    ways = [way for way in _REACHES if has_failed or way != "raised"]
    return next((_Origin.read(x, *last[x]) for x in ways if x in last and last[x][0]), None)


def _fill_in(answer: Divergence, origin: _Origin, maker: CallNode | None) -> None:
    line, path, summary, visit = origin.line, origin.path, origin.summary, origin.within.visit
    lineage = maker.lineage() if maker else []
    statements = [each for each in lineage if each.is_statement]
    made = summary
    if maker:
        made = next((x for x in maker.outputs.values() if x.odd), summary)
        answer.traceback = traceback_to(maker) if len(lineage) > 1 else []
    if len(statements) > 1:
        line, visit = statements[-1].line, 1
        # A line whose own result is finite has made it for the backward pass.
        odd = ((name, x) for name, x in statements[-1].outputs.items() if x.odd)
        path, summary = next(odd, ("(for its gradient)", made))
    kinds = [name for name, count in zip(_KINDS, made.odd, strict=True) if count]
    answer.differs = True
    answer.first = Difference(
        **describing.line_fields(line),
        visit=visit,
        name=describing.value_name(path),
        bad=float(kinds[0]),
        types=[summary.type_name],
        extent=f"{sum(summary.odd):,} of {summary.size:,} are not finite" if summary.shape else "",
    )
    outer = f"visit {origin.within.visit:,} of {origin.line}"
    where = f"{line}, within {outer}" if len(statements) > 1 else answer.first.at
    call = f", by {maker.function} in {maker.line.file}" if maker and maker.is_library else ""
    inputs = f"from the mask of {origin.mask}" if origin.mask else "from inputs that had none"
    if origin.is_given:
        inputs = "or before: an input had one that no line of yours was seen to make"
    what = "NaN" if kinds[0] == "nan" else "infinity"
    answer.summary = f"The {what} is made at {where}{call}, {inputs}. {origin.reaches}"


def _conclude_without_one(record: Recording, result: Result, answer: Divergence) -> None:
    answer.differs = False
    answer.summary = "No NaN or infinity was seen to reach a result."
    raised = [sink for how, _, sink in record.events.get("reached", ()) if how == "raised"]
    if result.outcome is not Outcome.PASS:
        answer.summary += f" The program fails with {result.reason.rstrip('.')}."
    is_about_one = raised and (
        _MENTIONS_ONE.search(result.reason) or _DEMANDS_NONE.match(Line(*raised[-1]["place"]).text)
    )
    if result.outcome is not Outcome.PASS and is_about_one:
        line, visit = Line(*raised[-1]["place"]), Within(*raised[-1]["within"]).visit
        answer.differs = True
        answer.first = Difference(**describing.line_fields(line), visit=visit, name="(raised)")
        answer.summary = (
            f"It is made within {answer.first.at}, whose inputs had none, and which fails with "
            f"{result.reason.rstrip('.')}."
        )
    elif makers := [str(Line(*line)) for (line,) in record.events.get("made", ())]:
        answer.notes.append(f"those made at {listed(makers, 4)} were not seen to reach a result")
