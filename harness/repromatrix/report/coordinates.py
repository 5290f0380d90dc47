"""Order and name a result's coordinates: its cell and, as more axes, its GPU and platform."""

import re
from collections.abc import Iterable, Mapping, Sequence
from os.path import commonprefix

from repromatrix.results import Result, text_key
from repromatrix.study.axes import (
    ARGUMENT_KIND,
    CPU,
    CUDA,
    LATEST,
    LOWEST,
    PYTHON,
    UNSET,
    SortKey,
    argument_words,
    kind_of,
)
from repromatrix.study.cells import Cell, quote_value
from repromatrix.text import one_line

# Upper case, so no package has these names.
GPU = "GPU"
PLATFORM = "Platform"

AxisValue = str | None
"""A value is None where a cell lacks the axis. The empty string is a real value."""
CellKey = tuple[str, tuple[tuple[str, str], ...]]
Machine = tuple[str, str]
"""A platform and a GPU's label, either of which may be empty."""

_LONGEST_VALUE = 500
_USUAL_LABEL, _LONGEST_LABEL = 24, 44


def cell_key(result: Result) -> CellKey:
    """Return a key that is the same for one repro in one cell, on any machine."""
    return result.repro, tuple(sorted({CUDA: CPU, **result.cell}.items()))


def gpu_model(result: Result) -> str:
    return (result.hardware and result.hardware.gpu) or ""


def gpu_label(result: Result) -> str:
    """Return the GPU's model and driver, since either can change an outcome, or "" with no GPU."""
    model, driver = gpu_model(result), result.hardware and result.hardware.driver
    return f"{model} (driver {driver})" if model and driver else model


def coordinates_of(result: Result) -> dict[str, str]:
    platform = {PLATFORM: result.platform} if result.platform else {}
    return {**result.cell, CUDA: result.cell.get(CUDA, CPU), GPU: gpu_label(result), **platform}


def machine_label(result: Result) -> str:
    """Return what tells a result from others of its cell: its GPU, and its platform in a merge."""
    return ", ".join(filter(None, (gpu_label(result), result.platform)))


def machine_of(result: Result) -> Machine:
    return result.platform or "", gpu_label(result)


def stands_for(general: Machine, other: Machine) -> bool:
    """Tell whether a result that reached no GPU, or no machine at all, holds for another."""
    return general != other and all(a in ("", b) for a, b in zip(general, other, strict=True))


def is_setting(axis: str) -> bool:
    """Tell whether the axis is a variable or an argument, whose values are free text."""
    return not kind_of(axis).changes_lock


def sort_key(axis: str, value: AxisValue) -> tuple[bool, int, SortKey]:
    """Order values as the axis's kind does, but with None and `lowest` first and `latest` last."""
    end = 0 if is_setting(axis) else {LOWEST: -1, LATEST: 1}.get(value or "", 0)
    return value is not None, end, kind_of(axis).sort_key(value or "")


def axis_values(points: Iterable[Mapping[str, str]]) -> dict[str, list[AxisValue]]:
    """Return each axis with its values in order, including None where some point lacks it."""
    points = list(points)
    return {
        axis: sorted({point.get(axis) for point in points}, key=lambda x: sort_key(axis, x))
        for axis in dict.fromkeys(axis for point in points for axis in point)
    }


def in_cell_order(results: Sequence[Result]) -> list[Result]:
    """Sort results by their values on the first axis, then on the second, and so on."""
    axes = list(dict.fromkeys(axis for result in results for axis in coordinates_of(result)))
    return sorted(results, key=lambda x: [sort_key(a, coordinates_of(x).get(a)) for a in axes])


def axis_name(axis: str) -> str:
    if not is_setting(axis):
        return {PYTHON: "Python", CUDA: "CUDA"}.get(axis) or one_line(axis, 40)
    kind = kind_of(axis)
    name = one_line(axis.removeprefix(kind.prefix), 200)
    # An argument with no dash, as Hydra takes them, would read as a variable.
    return f"argument {name}" if kind is ARGUMENT_KIND and not name.startswith("-") else name


def spell_setting(axis: str, value: str) -> str:
    """Write a setting's value as one non-empty line that looks like no other value."""
    if value.isprintable() and "  " not in value:
        text = quote_value(axis, value)
    else:
        # This is a shell's notation. A page would show two spaces as one.
        escaped = value.encode("unicode_escape").decode().replace("'", r"\'")
        text = "$'" + escaped.replace("  ", r" \x20") + "'"
    if len(text) <= _LONGEST_VALUE:
        return text
    half = _LONGEST_VALUE // 2
    return f"{text[:half]}…[{text_key(text)[:8]}]…{text[-half:]}"


def value_labels(axis: str, values: Sequence[AxisValue]) -> dict[AxisValue, str]:
    return setting_labels(axis, values) if is_setting(axis) else version_labels(values)


def setting_labels(axis: str, values: Sequence[AxisValue]) -> dict[AxisValue, str]:
    """Return a distinct label for each value of a setting, with long values cut to what differs."""
    labels = {x: "(not varied)" if x is None else spell_setting(axis, x) for x in values}
    if "" in labels and _is_option(axis):
        labels[""] = "(no value)"
    long = {x: label.strip('"') for x, label in labels.items() if len(label) > _LONGEST_LABEL}
    for shorten in (_around_first_difference, _without_shared_words):
        short = labels | {
            value: shorten(text, [other for x, other in long.items() if x != value])
            for value, text in long.items()
        }
        if len(set(short.values())) == len(short):
            return short
    return labels


def version_labels(values: Sequence[AxisValue]) -> dict[AxisValue, str]:
    """Return a distinct label for each version, folder or address. A long one keeps its end."""
    whole = {x: one_line(x or "", _LONGEST_VALUE) for x in values}
    for room in (_USUAL_LABEL, _LONGEST_LABEL):
        short = {x: _last_parts(text, room) for x, text in whole.items()}
        if len(set(short.values())) == len(short):
            return short
    return {
        value: _around_first_difference(text, [other for x, other in whole.items() if x != value])
        for value, text in whole.items()
    }


def _last_parts(address: str, room: int) -> str:
    if len(address) <= room:
        return address
    end = address[1 - room :]
    if "/" in end.rstrip("/"):
        return "…" + end[end.index("/") :]
    # A wheel's name says the most at its start.
    name = address.rpartition("/")[2]
    return one_line(name, room) if name.endswith(".whl") else f"…{end}"


def ends_of(result: Result, axis: str) -> list[str]:
    """Return the words, `lowest` or `latest`, by which a result's value was asked for."""
    asked = {LOWEST: result.lowest, LATEST: result.latest}
    return [word for word, axes in asked.items() if axis in axes]


def _around_first_difference(text: str, others: list[str]) -> str:
    """Return the stretch of the text in which it parts from the most similar of the others."""
    shared = max((len(commonprefix([text, x])) for x in others), default=0)  # noqa: RUF071
    word_end = shared + 1 + len(re.split(r"[ ,]", text[shared + 1 :], maxsplit=1)[0])
    end = max(_LONGEST_LABEL, min(word_end, shared + _LONGEST_LABEL * 3 // 4, len(text)))
    start = end - _LONGEST_LABEL
    if start and (space := text.rfind(" ", start - 1, shared)) >= 0:
        start = space + 1
    return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")


def _without_shared_words(text: str, others: list[str]) -> str:
    shared = set(text.split()).intersection(*(other.split() for other in others))
    kept = " ".join("…" if word in shared else word for word in text.split())
    return re.sub("…(?: …)+", "…", kept)


def _is_option(axis: str) -> bool:
    return axis.startswith(f"{ARGUMENT_KIND.prefix}-")


def value_in_words(axis: str, value: AxisValue, label: str | None = None) -> str:
    """Name an axis with its value, as in `jax 0.5.0`, `CPU`, `--batch=64` or `XLA_FLAGS unset`.

    A label is shown in place of the whole value.
    """
    name = axis_name(axis)
    if is_setting(axis):
        if value is None or value == UNSET:
            return f"{name} {value or 'not varied'}"
        shown = label or spell_setting(axis, value)
        if _is_option(axis):
            return " ".join(argument_words(name, shown if value else ""))
        return f"{name}={shown}"
    if (axis, value) == (CUDA, CPU):
        return "CPU"
    if not value:
        return "no GPU" if axis == GPU else f"default {name}"
    if axis in (GPU, PLATFORM):
        return one_line(value, 80)
    return f"{name} {label or one_line(value, _LONGEST_VALUE)}"


def cell_in_words(result: Result) -> str:
    return ", ".join(
        value_in_words(axis, value)
        for axis, value in coordinates_of(result).items()
        if value or is_setting(axis)
    )


def cells_in_brief(results: Sequence[Result]) -> list[str]:
    """Name each of these results' cells by only the axes in which they differ."""
    points = list(map(coordinates_of, results))
    labels = {
        axis: value_labels(axis, values)
        for axis, values in axis_values(points).items()
        if len(values) > 1 and axis != GPU
    }
    if len({point[GPU] for point in points} - {""}) > 1:
        labels[GPU] = {}
    return [
        ", ".join(
            value_in_words(axis, point.get(axis), known.get(point.get(axis)))
            for axis, known in labels.items()
            if axis != GPU or point[GPU]
        )
        or cell_in_words(result)
        for result, point in zip(results, points, strict=True)
    ]


def cell_as_flags(result: Result) -> str:
    """Spell the result's cell as `--only` takes it, followed by its GPU and platform."""
    cell, machine = Cell(result.cell), machine_label(result)
    where = f" on {machine}" if machine else ""
    if not cell.settings:
        return one_line(f"{cell}{where}")
    # Cutting the line or tidying its spaces could hide what tells two settings apart.
    text = str(cell)
    if not text.isprintable():
        text = " ".join(
            f"{one_line(axis)}={spell_setting(axis, x) if is_setting(axis) else one_line(x)}"
            for axis, x in cell.items()
        )
    return f"{text} {one_line(where)}" if machine else text
