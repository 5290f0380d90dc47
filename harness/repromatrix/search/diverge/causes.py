"""Look inside the statement at which two runs part, and say what kind of difference it is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from repromatrix.search.core.experiment import Experiment
from repromatrix.search.diverge.answer import Cause, TracebackEntry
from repromatrix.search.diverge.calls import (
    CallNode,
    CallTree,
    changed_arguments,
    outputs_of,
    smallest_parting,
)
from repromatrix.search.diverge.partings import WAY, Parting
from repromatrix.search.diverge.recording import RAISED, Within
from repromatrix.search.diverge.sides import Order, Side, record_of
from repromatrix.search.diverge.summaries import (
    ValueSummary,
    agreement_finer_than,
    are_equal,
    gap,
    within_rounding,
)

_RANDOM_FILE = re.compile(r"(?:^|[/_])(?:random|prng|rng|threefry\w*)(?:/|\.py$)")
_MAKES_A_GENERATOR = re.compile(r"\b(?:default_rng|RandomState|Random|Generator)\(")
_STEPS = ("sign", "round", "around", "floor", "ceil", "rint", "trunc", "mod", "remainder")
_UNRELATED = 0.05


@dataclass
class Inside:
    """What was seen within a statement."""

    path: list[tuple[CallNode, CallNode]] = field(default_factory=list)
    """From the statement itself down to the smallest call that parts the sides."""
    is_gone_uncompiled: bool = False
    has_same_programs: bool = False
    is_rounding: bool = False
    """Whether the calls within differ by rounding alone."""

    @property
    def call(self) -> tuple[CallNode, CallNode] | None:
        return self.path[-1] if self.path and self.path[-1][1].is_library else None

    @property
    def has_rounded_inputs(self) -> bool:
        """Whether the call's arrays differ by rounding already."""
        call = self.call
        return bool(
            call and any(call[0].inputs[x].shape for x in changed_arguments(*call, are_equal))
        )

    @property
    def changed_defaults(self) -> list[str]:
        return [
            f"{name} of {new.function} is {old.inputs[name].number}, and then {value.number}"
            for old, new in self.path
            if new.is_library and new.is_outermost
            for name in changed_arguments(old, new, within_rounding)
            if (value := new.inputs[name]).number is not None
        ]


def look_into(
    sides: Sequence[Side],
    withins: Sequence[Within],
    experiment: Experiment,
    *,
    compiles: bool,
    only_odd: bool = False,
) -> list[CallTree | None]:
    purpose = "call by call, compiled" if compiles else "call by call"
    orders = (Order("calls", within=x[:2], compiles=compiles, only_odd=only_odd) for x in withins)
    trials = [side.trial_for(order, purpose) for side, order in zip(sides, orders, strict=True)]
    return [CallTree.of(record_of(done)) for done in experiment.run(trials)]


def examine(sides: Sequence[Side], parting: Parting, experiment: Experiment) -> Inside:
    """Run the statement with compilation off, and if that shows nothing, with it on."""
    inside = Inside()
    if not (parting.own.within and parting.other.within):
        return inside
    withins = parting.own.within, parting.other.within
    for compiles in (False, True):
        good, bad = look_into(sides, withins, experiment, compiles=compiles)
        if not (good and bad):
            continue
        ways = ["has_raised" in each.root.flags for each in (good, bad)]
        ran_alike = good.has_finished and bad.has_finished and not any(ways)
        found = smallest_parting(good.root, bad.root, agreement_finer_than(parting.summaries))
        exact = [] if found else smallest_parting(good.root, bad.root, are_equal)
        outputs = outputs_of(*(found or exact)[-1]) if found or exact else []
        is_rounding = bool(outputs) and all(within_rounding(x, y) for _, x, y in outputs)
        if len(path := [(good.root, bad.root), *(found or exact)]) > len(inside.path):
            inside.path, inside.is_rounding = path, is_rounding
        if compiles:
            inside.has_same_programs = bool(good.programs) and good.programs == bad.programs
        elif not (good.is_uncompiled and bad.is_uncompiled):
            break  # nothing is compiled, so another run would show the same
        elif ran_alike and _has_gone(parting, good.root, bad.root):
            return Inside(inside.path[:1], is_gone_uncompiled=True)
        elif found:
            break
    return inside


def cause_of(
    parting: Parting, inside: Inside, *, is_rounding: bool, may_be_library: bool
) -> Cause | None:
    """`may_be_library` says whether to blame a library when no call of one was seen to differ."""
    pair = parting.summaries
    pairs = [pair] if pair else []
    if inside.call:
        pairs += [(old, new) for _, old, new in outputs_of(*inside.call)]
    if any(old.dtype != new.dtype for old, new in pairs):
        return Cause.DTYPE
    if is_rounding:
        return Cause.ROUNDING
    if inside.is_gone_uncompiled:
        return Cause.COMPILER
    # Rounding that a subtraction lays bare. A stray element of an array is as small, and is none.
    if inside.is_rounding and not (pair and within_rounding(*pair)):
        return Cause.ROUNDING
    if _is_random(inside, pair):
        return Cause.RANDOM_STREAM
    if inside.call and inside.has_rounded_inputs and _decides(inside.call[1]):
        return Cause.ROUNDING
    if inside.call:
        return Cause.COMPILER if "is_operation" in inside.call[1].flags else Cause.LIBRARY
    if inside.has_same_programs and may_be_library:
        return Cause.COMPILER
    return Cause.LIBRARY if may_be_library else None


def traceback_to(node: CallNode) -> list[TracebackEntry]:
    """A function of the user's shows as its statement, and a library's at its call of the next."""
    lineage, frames = node.lineage(), []
    for each, following in zip(lineage, [*lineage[1:], None], strict=True):
        if each.is_statement or each.is_library:
            line = following.called_at if following and each.is_library else each.line.number
            file, cell, _, text = each.line
            frames.append(
                TracebackEntry(file=file, cell=cell, line=line, function=each.function, text=text)
            )
    return frames


def _decides(call: CallNode) -> bool:
    """Tell whether a call is a step function, which the last digit of its input can tip."""
    return all(x.is_discrete for x in call.outputs.values()) or call.function in _STEPS


def _has_gone(parting: Parting, good: CallNode, bad: CallNode) -> bool:
    if parting.path == WAY:
        return RAISED in (parting.own.way, parting.other.way)
    old, new = good.outputs.get(parting.path), bad.outputs.get(parting.path)
    return bool(old and new and agreement_finer_than(parting.summaries)(old, new))


def _is_random(inside: Inside, pair: tuple[ValueSummary, ValueSummary] | None) -> bool:
    if not inside.path or (pair and gap(*pair).relative < _UNRELATED and not inside.call):
        return False
    nodes = inside.path[-1][1].lineage()
    last = max(at for at, each in enumerate(nodes) if each.is_statement)
    statement, calls = nodes[last], [each for each in nodes[last + 1 :] if each.is_library]
    if calls:
        # A function that draws, such as a `fit`, may as well have changed in its arithmetic.
        computes = len(calls) > 1 and any(x.shape for x in calls[-1].inputs.values())
        gaps = [gap(old, new).relative for _, old, new in outputs_of(*inside.path[-1])]
        drew = "drew" in calls[0].flags and not computes and max(gaps, default=0) >= _UNRELATED
        return drew or any(_RANDOM_FILE.search(x.line.file) for x in calls)
    return "drew" in statement.flags or bool(_MAKES_A_GENERATOR.search(statement.line.text))
