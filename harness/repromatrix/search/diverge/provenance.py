"""Walk back through one statement's calls, from its NaN or infinity to the call that made it."""

from repromatrix.search.diverge.calls import CallNode
from repromatrix.search.diverge.summaries import ValueSummary


def maker_in(root: CallNode, path: str) -> CallNode | None:
    """Return None if the value is only a mask, which the code spells out."""
    order = _in_order_of_finishing(root)
    position = {node: at for at, node in enumerate(order)}
    node, value = root, root.outputs.get(path)
    chain: list[tuple[CallNode, ValueSummary]] = []
    while value and value.odd:
        if inner := _producer(node.children, value):
            node, value = inner
            continue
        chain.append((node, value))
        given = sorted((x for x in node.inputs.values() if x.odd), key=lambda x: not x.odd[0])
        statement = next(each for each in reversed(node.lineage()) if each.is_statement)
        is_spelt = "is_mask" in statement.flags
        if not given:
            return _spoiler(chain) if is_spelt and node.is_statement and not value.odd[0] else node
        earlier = order[: position[node]]
        made = next(filter(None, (_producer(earlier, x, exactly=True) for x in given)), None)
        is_constant = is_spelt or all(not each.shape and not each.odd[0] for each in given)
        made = made or (None if is_constant else _producer(earlier, given[0]))
        if made is None:
            return _spoiler(chain, given[0]) or (None if is_constant else root)
        node, value = made
    return node


def _producer(
    nodes: list[CallNode], value: ValueSummary, *, exactly: bool = False
) -> tuple[CallNode, ValueSummary] | None:
    """Return the last node that gives this value. An operation in between may be out of sight."""
    # A library's function that takes no numbers only hands back what some object holds.
    nodes = [each for each in nodes if each.inputs or each.children or not each.is_library]
    outputs = [(node, x) for node in reversed(nodes) for x in node.outputs.values() if x.odd]
    same = (each for each in outputs if each[1].digest == value.digest)
    return next(same, outputs[0] if outputs and not exactly else None)


def _spoiler(
    chain: list[tuple[CallNode, ValueSummary]], source: ValueSummary | None = None
) -> CallNode | None:
    """Return the first node at which a mask stops being one."""
    has_nan = bool(source and source.odd[0])
    is_mask = bool(source and sum(source.odd) < source.size)
    for node, value in reversed(chain):
        is_spoilt = is_mask and sum(value.odd) == value.size
        if (value.odd[0] and not has_nan) or is_spoilt:
            return node
        is_mask |= sum(value.odd) < value.size
    return None


def _in_order_of_finishing(node: CallNode) -> list[CallNode]:
    return [*(x for child in node.children for x in _in_order_of_finishing(child)), node]
