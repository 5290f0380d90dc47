"""Follow each NaN and infinity from the statement that makes it to the program's results.

A value that a statement spells out, such as a mask of `-inf`, is deliberate for as long as it
stays a mask. The statement at which it spoils a result is then the one that made the fault.

A comparison turns a NaN into a boolean, which is followed by its name, since it has no identity.
"""

from __future__ import annotations

from collections import OrderedDict
from contextlib import suppress
from functools import partial, reduce
from itertools import count
from operator import mul
from typing import Any
from weakref import ref

from .digests import numbers_of, quietly
from .follower import RAISED, RETURNED, Activation, Follower, Track, arguments_of, place_of
from .leaves import MOST_LEAVES, Column, as_it_is, is_array, leaves_of
from .printing import DISPLAYED, PRINTED, odd_numbers_in
from .statements import Statement

NAN, POSITIVE, NEGATIVE = range(3)
COMPARED = "(compared)"
_INFINITIES = {"inf", "Inf", "infty", "Infinity", "NINF", "PINF"}
_NANS = {"nan", "NaN", "NAN"}
_CONSTANTS = {"float", "array", "asarray", "tensor", "float32", "float64", "dtype", "device"}
_BOUNDED = {"clip", "clamp", "clamp_", "norm", "nan_to_num", "minimum", "maximum"}
_NO_RESULTS = {"append", "extend", "insert", "add", "nan_to_num", "nanmean", "fillna", "dropna"}
_MOST_TAINTED = 10_000


def spells_a_mask(statement: Statement) -> bool:
    # To a function such as `clip`, an infinity only says that there is no bound.
    return bool(statement.words & (_INFINITIES | _NANS)) and not statement.words & _BOUNDED


class NanSource:
    """Where a NaN or an infinity was made."""

    _numbers = count()

    def __init__(self, report: dict[str, Any], is_deliberate: bool) -> None:
        self.report, self.is_deliberate, self.number = report, is_deliberate, next(self._numbers)


class Taint:
    """What one value holds, and where that came from."""

    def __init__(self, origin: NanSource, kinds: set[int], has_finite: bool) -> None:
        self.origin, self.kinds, self.has_finite = origin, kinds, has_finite


class NanTracker(Follower):
    def __init__(self, order: dict[str, Any]) -> None:
        super().__init__(order)
        self._tainted: OrderedDict[Any, tuple[Any, Taint]] = OrderedDict()
        self._reported: dict[Any, list[Any]] = {}
        self._latest: dict[str, list[Any]] = {}
        self._makers: set[Statement | None] = set()
        self._own: set[str] = set()
        self._last: NanSource | None = None
        self._booleans: dict[str, tuple[Any, NanSource]] = {}
        """By its name, each boolean that a NaN has decided."""
        self._branches: dict[Statement, NanSource | None] = {}
        """The NaN that decided each branch at its latest visit."""

    def on_call(self, frame: Any, event: str, argument: Any) -> Any:
        tracer = super().on_call(frame, event, argument)
        at = None if tracer else getattr(frame.f_back and frame.f_back.f_trace, "__self__", None)
        statement = at.statement if isinstance(at, Activation) else None
        if at and statement and statement.called == frame.f_code.co_name:
            # What is computed on the way into a library, as in `np.save(file, np.log(x))`.
            with suppress(Exception):
                given = arguments_of(frame) if statement.computes_arguments else []
                at.state = [*at.state, *given] if self._look_at(at, given) else at.state
        if at and statement and statement.compared:
            frame.f_trace_lines = False
            return partial(self._on_compared_call, at)
        return tracer

    def _on_compared_call(self, at: Activation, frame: Any, event: str, result: Any) -> None:
        """Catch a value that is compared and never named, as in `assert lib.loss(x) < 1`."""
        statement, name = at.statement, frame.f_code.co_name.strip("_")
        if event != "return" or not statement:
            return
        with suppress(Exception):
            # A call that gives a boolean is the comparison itself: `allclose`, or an operator.
            if _is_boolean(result) and (name in statement.compared or name not in statement.words):
                values = [x for x in frame.f_locals.values() if type(x) is not str]
            else:
                values = [result] if name in statement.compared else []
            operands = [(COMPARED, each) for each in values]
            if self._look_at(at, operands):
                at.state = [*at.state[-200:], *operands]

    def started(self, at: Activation, frame: Any) -> None:
        # They are held, since the statement may put its result in their place.
        assert at.statement
        at.state = [(each.text, each.read(frame)) for each in at.statement.inputs]
        if not self._tainted:
            return
        for each in at.statement.inputs:
            whole = each.steps and each.read(frame, whole_array=True)
            if is_array(whole) and self._taint_of(whole) and _is_odd(each.read(frame)):
                at.state.append((each.text, whole))  # a part is a new object each time

    def entered(self, at: Activation, frame: Any, calls: Track | None) -> None:
        self._own.add(frame.f_code.co_name)
        if calls and at.caller and at.caller.statement:
            self._look_at(at.caller, arguments_of(frame))

    def left(self, at: Activation, frame: Any, value: Any) -> None:
        returned = [(RETURNED, value)]
        is_followed = self._taints(returned) or self._behind_booleans(returned)
        if at.caller and at.caller.state is not None and is_followed:
            at.caller.state = [*at.caller.state[-200:], *returned]

    def finished(self, at: Activation, frame: Any, values: list[Any], way: int) -> None:
        statement = at.statement
        assert statement
        origins = self._look_at(at, values)
        for target in (x for x in statement.targets if x.steps and self._tainted):
            whole, part = target.read(frame, whole_array=True), dict(values).get(target.text)
            taints = [x for x in map(self._taint_of, (whole, part)) if x]
            if taints and whole is not part and is_array(whole) and type(whole) is not Column:
                kinds = {kind for each in taints for kind in each.kinds}  # it holds what a part got
                self._remember(whole, Taint(_earliest(taints) or taints[0].origin, kinds, True))
        called, decider = statement.called, self._follow_booleans(at, statement, values)
        is_for_a_library = called and not (at.has_called and called in self._own)
        if way == RAISED:
            tested = [(x.text, x.read(frame)) for each in statement.guards for x in each.inputs]
            origin = _earliest(self._taints([*at.state, *tested])) or decider
            is_passed_on = at.has_called and "raised" in self._latest
            if origin or not is_passed_on:
                self._report("raised", origin, at)
        elif any(name.startswith((PRINTED, DISPLAYED)) and x is not None for name, x in values):
            if origins:
                self._report("shown", origins[0], at)
        elif is_for_a_library and not (statement.words & _NO_RESULTS or called.endswith("_")):
            given = [(x.text, x.read(frame)) for x in statement.touched]
            origin = _earliest(self._taints([*given, *at.state], now=True))
            if origin:
                self._report("handed", origin, at)
        if decider and statement.prints:
            self._report("decided", decider, at)
        if not statement.yields:
            at.state = []

    def ended(self) -> None:
        for fields in self._latest.values():
            self.journal.write("reached", *fields)
        if self._last:
            self.journal.write("reached", "last", self._last.report, None)
        self.journal.write("ended")

    def _follow_booleans(
        self, at: Activation, statement: Statement, values: list[Any]
    ) -> NanSource | None:
        """Return the NaN that has decided a statement's boolean, or the branch that led to it."""
        if not (self._tainted or self._booleans):
            return None
        origin = self._behind_booleans(at.state)
        if statement.compared:
            operands = [x for x in at.state if x[0] in (*statement.compared, COMPARED, RETURNED)]
            origin = origin or _earliest(self._taints(operands, now=True))
        for name, value in values:
            if origin and _is_boolean(value) and not getattr(value, "shape", ()):
                self._booleans[name] = value, origin
            else:
                self._booleans.pop(name, None)
        self._branches[statement] = origin
        return origin or next(filter(None, map(self._branches.get, statement.guards)), None)

    def _behind_booleans(self, values: list[Any]) -> NanSource | None:
        for name, value in values:
            if name in self._booleans and self._booleans[name][0] is value:
                return self._booleans[name][1]
        return None

    def _report(self, how: str, origin: NanSource | None, at: Activation) -> None:
        # Of the visits of one line that reach a result, the first is kept.
        key = how, at.track.name, origin and tuple(origin.report["place"])
        if key not in self._reported:
            self._reported[key] = [how, origin and origin.report, _visit_of(at)]
            self.journal.write("reached", *self._reported[key])
        self._latest[how] = self._reported[key]

    def _look_at(self, at: Activation, values: list[Any]) -> list[NanSource]:
        """Find where each NaN or infinity among a statement's results comes from."""
        leaves, inputs, found = _elements(values), None, []
        if len(leaves) >= MOST_LEAVES:
            self.note_trouble(at.statement, OverflowError())
        with quietly():
            for path, leaf, read in leaves:
                if type(leaf) in (int, bool) or (type(leaf) is float and leaf - leaf == 0):
                    continue
                numbers = numbers_of(read(leaf))
                odd = numbers.odd() if numbers else []
                if not (numbers and odd):
                    self._tainted.pop(_home(leaf)[0], None)  # it may have been mended in place
                    continue
                kinds = {kind for kind in range(3) if odd[kind]}
                taint = self._taint_of(leaf)
                if not (taint and kinds <= taint.kinds):
                    inputs = self._taints(at.state) if inputs is None else inputs
                    has_finite = sum(odd) < reduce(mul, numbers.shape, 1)
                    origin = _inherited(inputs, kinds, has_finite)
                    if type(leaf) is str and not origin:
                        continue  # a text can only pass one on
                    origin = origin or self._new(at, path, numbers, inputs, kinds, leaves)
                    taint = Taint(origin, kinds, has_finite)
                    self._remember(leaf, taint)
                if not taint.origin.is_deliberate:
                    found.append(taint.origin)
        found.sort(key=lambda each: each.number)
        if any(type(leaf) not in (int, bool, str) for _, leaf, _ in leaves):
            self._last = found[0] if found else None
        return found

    def _new(
        self,
        at: Activation,
        path: str,
        numbers: Any,
        inputs: list[Taint],
        kinds: set[int],
        outputs: list[Any],
    ) -> NanSource:
        statement = at.statement
        assert statement
        words = statement.words
        is_spelt = all(words & (_NANS if kind == NAN else _INFINITIES) for kind in kinds)
        # A single number is no mask, unless it is just the constant, as a best score starts.
        is_computed = "Call" in statement.kinds and not words & _CONSTANTS
        is_computed |= "BinOp" in statement.kinds
        data = leaves_of(x for x in at.state if x[0].split(".")[-1] not in _INFINITIES | _NANS)[0]
        is_deliberate = is_spelt and bool(numbers.shape or not (is_computed and data))
        is_deliberate &= spells_a_mask(statement)
        if kinds == {NEGATIVE} and numbers.shape:  # as `log(mask)` and `causal_mask(n)` give
            names = [path, *(name for name, x in at.state if "log" in words or callable(x))]
            is_deliberate |= any("mask" in name.lower() for name in names)
        is_deliberate |= at.track.name in self.order["masks"] and NAN not in kinds
        is_deliberate |= path.startswith(PRINTED) and bool(inputs)  # a mask, or a part of one
        report = {**_visit_of(at), "name": path, "summary": numbers.summary()}
        masks = [each.origin for each in inputs if each.origin.is_deliberate]
        report["mask"] = masks[0].report["place"] if masks else None
        results = {_home(leaf)[0] for _, leaf, _ in outputs}
        given = (leaf for _, leaf, _ in data if _home(leaf)[0] not in results)
        report["is_given"] = not inputs and any(map(_is_odd, given))
        if not is_deliberate and statement not in self._makers:
            self._makers.add(statement)
            self.journal.write("made", place_of(statement))
        return NanSource(report, is_deliberate)

    def _taint_of(self, leaf: Any) -> Taint | None:
        key, leaf = _home(leaf)
        holder, taint = self._tainted.get(key, (None, None))
        return taint if holder is leaf or (type(holder) is ref and holder() is leaf) else None

    def _taints(self, values: list[Any], now: bool = False) -> list[Taint]:
        """With `now`, leave out what has been mended since."""
        leaves = _elements(values) if self._tainted else []
        found = ((self._taint_of(leaf), leaf) for _, leaf, _ in leaves)
        return [taint for taint, leaf in found if taint and (not now or _is_odd(leaf))]

    def _remember(self, leaf: Any, taint: Taint) -> None:
        key, holder = _home(leaf)
        with suppress(TypeError):  # a number has no weak reference, and costs nothing to keep
            holder = ref(holder)
        self._tainted[key] = holder, taint
        self._tainted.move_to_end(key)
        if len(self._tainted) > _MOST_TAINTED:
            self._tainted.popitem(last=False)


def _home(leaf: Any) -> tuple[Any, Any]:
    """Return a leaf's key, and the object that the key stands for while that lives."""
    return ((id(leaf.table), leaf.name), leaf.table) if type(leaf) is Column else (id(leaf), leaf)


def _inherited(inputs: list[Taint], kinds: set[int], has_finite: bool) -> NanSource | None:
    faults = [each for each in inputs if not each.origin.is_deliberate]
    with_nans = [each for each in faults if NAN in each.kinds]
    infinite = [each for each in faults if each.kinds - {NAN}]
    origin = (NAN in kinds and _earliest(with_nans)) or _earliest(infinite)
    masks = (x for x in inputs if kinds <= x.kinds and (has_finite or not x.has_finite))
    return origin or next((each.origin for each in masks if each.origin.is_deliberate), None)


def _earliest(taints: list[Taint]) -> NanSource | None:
    faults = [each.origin for each in taints if not each.origin.is_deliberate]
    return min(faults, key=lambda each: each.number, default=None)


def _elements(values: list[Any]) -> list[Any]:
    """Return the leaves, with a list of numbers replaced by those of them that are not finite."""
    found: list[Any] = [(path, x, odd_numbers_in) for path, x in values if type(x) is str]
    for path, leaf, read in leaves_of(values)[0]:
        if type(leaf) in (list, tuple):
            odd = ((at, x) for at, x in enumerate(leaf if sum(leaf) * 0 else ()) if x - x != 0)
            found += [(f"{path}[{at}]", x, as_it_is) for at, x in odd][:16]
        else:
            found.append((path, leaf, read))
    return found


def _is_boolean(value: Any) -> bool:
    return type(value) is bool or (is_array(value) and "bool" in str(getattr(value, "dtype", "")))


def _is_odd(value: Any) -> bool:
    for _, leaf, read in _elements([("", value)]):
        with suppress(Exception):  # its buffer may have been donated
            numbers = numbers_of(read(leaf))
            if numbers and numbers.odd():
                return True
    return False


def _visit_of(at: Activation) -> dict[str, Any]:
    assert at.statement
    return {"place": place_of(at.statement), "within": [at.track.name, at.start, at.visit]}
