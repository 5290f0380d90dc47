"""Find, among the calls that one statement made on both sides, the smallest that parts them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from repromatrix.search.diverge.recording import Line, Recording
from repromatrix.search.diverge.summaries import Agree, ValueSummary

_LOOK_AHEAD, _DEEPEST = 200, 200


@dataclass(eq=False)
class CallNode:
    """A call, or one of the user's statements."""

    key: str
    line: Line
    function: str
    parent: "CallNode | None"
    inputs: dict[str, ValueSummary]
    outputs: dict[str, ValueSummary]
    flags: frozenset[str]
    """Of `is_statement`, `is_library`, `is_operation`, `is_mask`, `drew` and `has_raised`."""
    called_at: int
    """The line at which its parent was."""
    children: list["CallNode"] = field(default_factory=list)

    @classmethod
    def read(
        cls, fields: dict[str, Any], parent: "CallNode | None" = None, depth: int = 0
    ) -> "CallNode":
        inputs, outputs = (
            {path: ValueSummary.read(x) for path, x in fields.get(name, {}).items()}
            for name in ("inputs", "outputs")
        )
        flags = frozenset(name for name, value in fields.items() if value is True)
        line, called_at = Line(*fields["place"]), fields["called_at"]
        node = cls(
            fields["key"], line, fields["function"], parent, inputs, outputs, flags, called_at
        )
        if depth < _DEEPEST:
            node.children = [cls.read(each, node, depth + 1) for each in fields["children"]]
        return node

    @property
    def is_statement(self) -> bool:
        return "is_statement" in self.flags

    @property
    def is_library(self) -> bool:
        return "is_library" in self.flags

    @property
    def is_outermost(self) -> bool:
        """Whether the user's own statement called it."""
        return bool(self.parent and self.parent.is_statement)

    def descendants(self) -> Iterator["CallNode"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def lineage(self) -> list["CallNode"]:
        """Return the nodes from the root down to this one."""
        return [*self.parent.lineage(), self] if self.parent else [self]


@dataclass(frozen=True)
class CallTree:
    root: CallNode
    has_finished: bool
    is_uncompiled: bool
    programs: list[int]
    """A checksum of each program that went to the compiler."""

    @classmethod
    def of(cls, record: Recording) -> "CallTree | None":
        for root, *rest in record.events.get("calls", ()):
            return cls(CallNode.read(root), *rest)
        return None


def smallest_parting(
    good: CallNode, bad: CallNode, agree: Agree
) -> list[tuple[CallNode, CallNode]]:
    """Return pairs of nodes, each within the last, whose inputs agree and whose outputs do not."""
    path = []
    while pair := _Matcher(bad, agree).first_parting(good):
        path.append(pair)
        good, bad = pair
    return path


def outputs_of(good: CallNode, bad: CallNode) -> list[tuple[str, ValueSummary, ValueSummary]]:
    """Pair up the outputs by their paths, or by their order if a release has renamed them."""
    pairs = [
        (path, x, bad.outputs[path]) for path, x in good.outputs.items() if path in bad.outputs
    ]
    if not pairs and len(good.outputs) == len(bad.outputs):
        pairs = [(*x, y) for x, y in zip(good.outputs.items(), bad.outputs.values(), strict=True)]
    return pairs


def changed_arguments(good: CallNode, bad: CallNode, agree: Agree) -> list[str]:
    return [k for k, x in good.inputs.items() if k in bad.inputs and not agree(x, bad.inputs[k])]


class _Matcher:
    """Releases differ in their inner calls, so a call's twin may be at any depth."""

    def __init__(self, bad: CallNode, agree: Agree) -> None:
        self._agree = agree
        self._unused: dict[str, dict[CallNode, None]] = defaultdict(dict)
        for node in bad.descendants():
            self._unused[node.key][node] = None

    def first_parting(self, good: CallNode) -> tuple[CallNode, CallNode] | None:
        for node in good.children:
            twins = zip(range(_LOOK_AHEAD), self._unused[node.key], strict=False)
            twin = next((each for _, each in twins if self._are_twins(node, each)), None)
            if twin and (outputs := outputs_of(node, twin)):
                if not all(self._agree(old, new) for _, old, new in outputs):
                    return node, twin
                for each in (twin, *twin.descendants()):
                    self._unused[each.key].pop(each, None)
                continue
            if twin:
                del self._unused[twin.key][twin]
            elif node.inputs and not node.is_library:
                continue  # the user's function was given other values, so its own will differ
            if found := self.first_parting(node):
                return found
        return None

    def _are_twins(self, good: CallNode, bad: CallNode) -> bool:
        changed = changed_arguments(good, bad, self._agree)
        if not good.is_library:
            return not changed
        if good.is_outermost and bad.is_outermost:
            return not any(good.inputs[path].shape for path in changed)  # a default may have moved
        outputs = outputs_of(good, bad)
        has_inputs = bool(good.inputs.keys() & bad.inputs.keys())
        is_alike = all(old.shape == new.shape for _, old, new in outputs)
        takes_nothing = not (good.inputs or bad.inputs) and all(x.shape for _, x, _ in outputs)
        return not changed and is_alike and (has_inputs or takes_nothing)
