"""Plot numbers across versions as SVG, small enough to draw on every run and to put in the page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from statistics import median_low

from repromatrix.quantities import format_number
from repromatrix.text import one_line

# Okabe and Ito's colours, which colour-blind readers tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777")
_DASHES = ("none", "5 3", "1.5 3")
_WIDTH, _LEFT, _RIGHT, _TOP, _PLOT, _BELOW, _LINE = 420, 78, 24, 34, 130, 56, 15
_MOST_LABELS, _MOST_SERIES = 14, len(_COLOURS) * len(_DASHES)


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[Sequence[float]]
    """What was measured at each of the chart's labels. The line joins the medians."""
    keys: Sequence[str] = ()
    """A name for each label's point, by which a page can hide it."""


@dataclass(frozen=True)
class Chart:
    title: str
    unit: str
    labels: Sequence[str]
    series: Sequence[Series]
    notes: Sequence[str] = ()
    """Short lines on how the numbers were measured."""
    is_logarithmic: bool = False
    """Whether the scale is one of powers of ten. All values must then be positive."""

    @property
    def height(self) -> int:
        named = sum(bool(each.name) for each in self.series[: _MOST_SERIES + 1])
        return _TOP + _PLOT + _BELOW + _LINE * (len(self.notes) + named)


def render_charts(charts: Sequence[Chart]) -> str:
    """Return one picture with the charts three to a row, on white."""
    parts, top = [], 0
    for start in range(0, len(charts), 3):
        row = charts[start : start + 3]
        parts += [
            f'<g transform="translate({n * _WIDTH} {top})">{"".join(_draw(chart))}</g>\n'
            for n, chart in enumerate(row)
        ]
        top += max(chart.height for chart in row)
    width = _WIDTH * min(len(charts), 3)
    title = escape(one_line("; ".join(chart.title for chart in charts), 1000))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="repromatrix-plot" role="img" '
        f'width="{width}" height="{top}" viewBox="0 0 {width} {top}" '
        'font-family="DejaVu Sans,Verdana,sans-serif" font-size="11" fill="#1f2328">\n'
        f'<title>{title}</title><rect width="100%" height="100%" fill="#fff"/>\n'
        f"{''.join(parts)}</svg>\n"
    )


def _draw(chart: Chart) -> Iterator[str]:
    shown = chart.series[:_MOST_SERIES]
    finite = [x for each in shown for values in each.values for x in values if math.isfinite(x)]
    # From zero, so that a slight change looks slight.
    low, high = min([0, *finite]), max([0, *finite])
    ticks = (low, low / 2 + high / 2 if low * high == 0 else 0, high)
    if chart.is_logarithmic:
        powers = [math.log10(each) for each in finite] or [0]
        low, high = math.ceil(min(powers)) - 1, math.ceil(max(powers))
        ticks = (10**low, 10 ** ((low + high) // 2), 10**high)
    step = (_WIDTH - _LEFT - _RIGHT) / max(len(chart.labels), 1)

    def x_of(at: int) -> float:
        return round(_LEFT + step * (at + 0.5), 1)

    def y_of(value: float) -> float:
        value = math.log10(value) if chart.is_logarithmic else value
        return round(_TOP + _PLOT * (high / 2 - value / 2) / (high / 2 - low / 2 or 1), 1)

    yield _text(10, 18, chart.title, 56, 'font-size="12" font-weight="bold"')
    for tick in dict.fromkeys(ticks):
        y = y_of(tick)
        yield f'<path class="rule" d="M{_LEFT} {y}H{_WIDTH - _RIGHT}" stroke="#d1d9e0"/>'
        yield _text(_LEFT - 6, y + 4, format_number(tick, chart.unit, 3), 12, 'text-anchor="end"')
    for at in range(0, len(chart.labels), math.ceil(len(chart.labels) / _MOST_LABELS) or 1):
        x, y = x_of(at), _TOP + _PLOT + 14
        turned = f'text-anchor="end" transform="rotate(-35 {x} {y})"'
        yield _text(x, y, chart.labels[at], 12, turned if step < 70 else 'text-anchor="middle"')
    for number, note in enumerate(chart.notes):
        yield _text(10, _TOP + _PLOT + _BELOW + _LINE * number, note, 64)
    for number, series in enumerate(shown):
        colour, dashes = _COLOURS[number % len(_COLOURS)], _DASHES[number // len(_COLOURS)]
        pen = f'fill="none" stroke="{colour}" stroke-width="1.5" stroke-dasharray="{dashes}"'
        keys, last = series.keys or [""] * len(series.values), ""
        for at, values in enumerate(series.values):
            drawn = list(filter(math.isfinite, values))
            point = f"{x_of(at)} {y_of(median_low(drawn))}" if drawn else ""
            # A gap stays a gap: no line crosses a version that has no value.
            if last and point:
                yield _keyed("segment", keys[at - 1 : at + 1], f'<path d="M{last}L{point}" {pen}/>')
            last = point
            ink = f'r="3" fill="{colour}" opacity="{1 if len(drawn) == 1 else 0.4}"'
            marks = [f'<circle cx="{x_of(at)}" cy="{y_of(x)}" {ink}/>' for x in drawn]
            if odd := [x for x in values if not math.isfinite(x)]:
                style = f'text-anchor="middle" fill="{colour}"'
                marks.append(_text(x_of(at), _TOP - 3, str(odd[0]), 4, style))
            if marks:
                yield _keyed("point", [keys[at]], "".join(marks))
        if series.name:
            y = _TOP + _PLOT + _BELOW + _LINE * (len(chart.notes) + number)
            key = f'<path d="M{_LEFT} {y - 4}h18" {pen}/>' + _text(_LEFT + 24, y, series.name, 50)
            yield _keyed("series", keys, key)
    if left_out := len(chart.series) - len(shown):
        yield _text(_LEFT + 24, chart.height - _LINE, f"and {left_out} more, not drawn", 50)


def _keyed(kind: str, keys: Sequence[str], drawing: str) -> str:
    named = escape(" ".join(filter(None, keys)))
    return f'<g class="{kind}" data-keys="{named}">{drawing}</g>' if named else drawing


def _text(x: float, y: float, text: str, limit: int, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(one_line(text, limit))}</text>'
