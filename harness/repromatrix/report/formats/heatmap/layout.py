"""Place everything in the heatmap, in points from its top left corner, without drawing it."""

import textwrap
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from repromatrix.report.coordinates import AxisValue, axis_name
from repromatrix.report.grids import Grid, Panel
from repromatrix.report.marks import mark_of, tally
from repromatrix.report.remarks import first_few
from repromatrix.report.summary import ONLY_TESTED, ReproSection, Summary
from repromatrix.text import one_line

_INK, _MUTED = "#1f2328", "#59636e"
_MARGIN, _GAP = 18.0, 12.0
_ROW = 14.0
_SMALL, _BODY = 7.0, 8.0
_NARROWEST, _WIDEST = 400.0, 1100.0
# Beyond this many columns in a row, cells are squares under upright labels.
_MOST_WIDE_COLUMNS = 27


class Label(NamedTuple):
    x: float
    y: float
    text: str
    size: float
    colour: str = _MUTED
    bold: bool = False
    align: Literal["left", "center", "right"] = "left"
    upright: bool = False


class Tile(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    mark: str


@dataclass
class HeatmapLayout:
    width: float
    height: float = _MARGIN
    labels: list[Label] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)
    rules: list[tuple[float, float, float]] = field(default_factory=list)
    """Each horizontal rule is given as its left end, its right end and its y coordinate."""

    def paragraph(self, text: str, size: float, colour: str, *, bold: bool = False) -> None:
        room = self.width - 2 * _MARGIN
        letters = int(room / _text_width(text, size, bold=bold) * len(text) * 0.97)
        for line in textwrap.wrap(text, letters, break_on_hyphens=False):
            self.height += size * 1.45
            self.labels.append(Label(_MARGIN, self.height, line, size, colour, bold))


def _text_width(text: str, size: float, *, bold: bool = False) -> float:
    """Estimate a text's width in DejaVu Sans, without loading matplotlib."""
    ems = 0.0
    for letter in text:
        if letter in " .,:;iljI'!|":
            ems += 0.32
        elif letter in "ftr()-[]/":
            ems += 0.4
        elif letter in "mwMW@%" or not letter.isascii():
            ems += 0.95
        else:
            ems += 0.7 if letter.isupper() else 0.63
    return max(ems, 0.1) * size * (1.14 if bold else 1)


class _PanelGeometry:
    """Holds the widths and heights of one panel's parts, in points."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        longest = max(_text_width(self.column_label(column), _SMALL) for column in panel.columns)
        self.dense = len(panel.columns) * len(panel.grids) > _MOST_WIDE_COLUMNS
        self.column = _ROW if self.dense else max(28.0, longest + 5)
        self.asides: dict[AxisValue, float] = {}
        """The room beside the tiles of `lowest` or `latest`, for the version that each was."""
        for grid in panel.grids:
            for (_, column), result in grid.cells.items():
                if version := panel.version_in(result, column):
                    room = _text_width(version, _SMALL) + _GAP / 2
                    self.asides[column] = max(room, self.asides.get(column, 0))
        self.header = 17 + (longest if self.dense else _SMALL + 2)
        self.label_widths = [
            _GAP / 2
            + max(
                _text_width(axis_name(axis), _SMALL),
                *(_text_width(self.row_label(axis, row[index]), _SMALL) for row in panel.rows),
            )
            for index, axis in enumerate(panel.row_axes)
        ]
        self.left = sum(self.label_widths)
        # A gap sets apart rows that differ on more than the last axis.
        gaps = [3.0 if above[:-1] != below[:-1] else 0.0 for above, below in pairwise(panel.rows)]
        self.row_tops = list(accumulate((_ROW + gap for gap in gaps), initial=0.0))
        self.bands = self._bands()

    def _bands(self) -> list[list[tuple[Grid, list[AxisValue]]]]:
        """Arrange the grids side by side in bands, starting a new band when one is full."""
        fitting = int(_WIDEST // self.column)
        bands: list[list[tuple[Grid, list[AxisValue]]]] = [[]]
        for grid in self.panel.grids:
            for start in range(0, len(self.panel.columns), fitting):
                block = grid, self.panel.columns[start : start + fitting]
                if bands[-1] and self.band_width([*bands[-1], block]) > _WIDEST:
                    bands.append([])
                bands[-1].append(block)
        return bands

    def row_label(self, axis: str, value: AxisValue) -> str:
        return self.panel.row_labels[axis][value] or "default"

    def column_label(self, column: AxisValue) -> str:
        return self.panel.column_labels[column] or "default"

    def column_edges(self, columns: list[AxisValue]) -> list[float]:
        return list(accumulate((self.column + self.asides.get(x, 0) for x in columns), initial=0.0))

    def heading(self, grid: Grid) -> str:
        return f"{axis_name(self.panel.column_axis)} on {one_line(grid.device, 80)}"

    def block_width(self, grid: Grid, columns: list[AxisValue]) -> float:
        heading = _text_width(self.heading(grid), _SMALL, bold=True)
        return max(self.column_edges(columns)[-1], heading)

    def band_width(self, band: list[tuple[Grid, list[AxisValue]]]) -> float:
        return sum(self.block_width(*block) + _GAP for block in band) - _GAP


def lay_out_heatmap(summary: Summary) -> HeatmapLayout:
    geometries = [_PanelGeometry(s.panel) if s.panel.is_shown else None for s in summary.sections]
    # One left edge for all panels lines their columns up.
    left = max((geometry.left for geometry in geometries if geometry), default=0.0)
    bands = [
        geometry.band_width(band) for geometry in geometries if geometry for band in geometry.bands
    ]
    layout = HeatmapLayout(
        2 * _MARGIN + max(_NARROWEST, left + max(bands, default=0.0)), _MARGIN - 8
    )
    layout.paragraph(summary.title, 13, _INK, bold=True)
    layout.height += 2
    layout.paragraph(summary.caveats, _BODY, _INK)
    _legend(layout, summary)
    for section, geometry in zip(summary.sections, geometries, strict=True):
        _section(layout, section, geometry, _MARGIN + left)
    _divider(layout)
    layout.paragraph(f"{summary.provenance} {ONLY_TESTED}", _SMALL, _MUTED)
    layout.height += _MARGIN - 4
    return layout


def _divider(layout: HeatmapLayout) -> None:
    layout.height += 9
    layout.rules.append((_MARGIN, layout.width - _MARGIN, layout.height))
    layout.height += 2


def _legend(layout: HeatmapLayout, summary: Summary) -> None:
    x = _MARGIN
    layout.height += 8
    for mark in tally(r for s in summary.sections if s.panel.is_shown for r in s.results):
        width = _ROW + 4 + _text_width(mark.meaning, _BODY)
        if x + width > layout.width - _MARGIN:
            x = _MARGIN
            layout.height += _ROW + 2
        layout.tiles.append(Tile(x, layout.height, _ROW, _ROW, mark.key))
        layout.labels.append(Label(x + _ROW + 3, layout.height + 10, mark.meaning, _BODY, _INK))
        x += width + _GAP
    layout.height += _ROW if x > _MARGIN else -8


def _section(
    layout: HeatmapLayout, section: ReproSection, geometry: _PanelGeometry | None, left: float
) -> None:
    _divider(layout)
    name_width = _text_width(section.name, 9.5, bold=True) + 8
    layout.paragraph(section.name or " ", 9.5, _INK, bold=True)
    recommended = section.recommendation.words if section.recommendation else ""
    lead, *rest = filter(None, (recommended, section.verdict))
    if name_width + _text_width(lead, _BODY) < layout.width - 2 * _MARGIN:
        layout.labels.append(Label(_MARGIN + name_width, layout.height, lead, _BODY))
    else:
        layout.paragraph(lead, _BODY, _MUTED)
    for words in rest:
        layout.paragraph(words, _BODY, _MUTED)
    for departure in first_few(section.departures):
        layout.paragraph(departure, _BODY, _INK)
    if geometry:
        for band in geometry.bands:
            layout.height += 3 + geometry.header
            _row_labels(layout, geometry, left)
            x = left
            for grid, columns in band:
                _grid(layout, geometry, grid, columns, x)
                x += geometry.block_width(grid, columns) + _GAP
            layout.height += geometry.row_tops[-1] + _ROW


def _row_labels(layout: HeatmapLayout, geometry: _PanelGeometry, left: float) -> None:
    rows = geometry.panel.rows
    right = left - geometry.left - _GAP / 2 + 2
    for index, axis in enumerate(geometry.panel.row_axes):
        right += geometry.label_widths[index]
        layout.labels.append(
            Label(right, layout.height - 3, axis_name(axis), _SMALL, align="right")
        )
        for number, row in enumerate(rows):
            if number == 0 or rows[number - 1][: index + 1] != row[: index + 1]:
                y = layout.height + geometry.row_tops[number] + 9.5
                text = geometry.row_label(axis, row[index])
                layout.labels.append(Label(right, y, text, _SMALL, _INK, align="right"))


def _grid(
    layout: HeatmapLayout,
    geometry: _PanelGeometry,
    grid: Grid,
    columns: list[AxisValue],
    left: float,
) -> None:
    top = layout.height
    heading = geometry.heading(grid)
    layout.labels.append(
        Label(left + 1, top - geometry.header + 11, heading, _SMALL, _INK, bold=True)
    )
    for column, edge in zip(columns, geometry.column_edges(columns), strict=False):
        x, name = left + edge, geometry.column_label(column)
        middle = x + geometry.column / 2
        if geometry.dense:
            label = Label(middle + 2.5, top - 2, name, _SMALL, _INK, upright=True)
        else:
            label = Label(middle, top - 3, name, _SMALL, _INK, align="center")
        layout.labels.append(label)
        for number, row in enumerate(geometry.panel.rows):
            if result := grid.cells.get((row, column)):
                y = top + geometry.row_tops[number]
                layout.tiles.append(Tile(x, y, geometry.column, _ROW, mark_of(result).key))
                if version := geometry.panel.version_in(result, column):
                    layout.labels.append(Label(x + geometry.column + 2, y + 9.5, version, _SMALL))
