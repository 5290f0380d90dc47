"""Place everything in the heatmap, in points from its top left corner, without drawing it."""

import textwrap
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from repromatrix.report.coordinates import AxisValue, axis_name
from repromatrix.report.layout import Grid, Panel
from repromatrix.report.marks import mark_of, tally
from repromatrix.report.summary import Section, Summary
from repromatrix.text import one_line

_INK, _MUTED = "#1f2328", "#59636e"
_MARGIN, _GAP = 18.0, 12.0
_ROW = 14.0
_SMALL, _BODY = 7.0, 8.0
_NARROWEST, _WIDEST = 400.0, 1100.0
# Beyond this many columns in a row, cells are squares under upright labels.
_ROOMY_COLUMNS = 27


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
class Scene:
    width: float
    height: float = _MARGIN
    labels: list[Label] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)
    rules: list[tuple[float, float, float]] = field(default_factory=list)
    """Thin lines: left, right, height."""

    def paragraph(self, text: str, size: float, colour: str, *, bold: bool = False) -> None:
        room = self.width - 2 * _MARGIN
        letters = int(room / _text_width(text, size, bold=bold) * len(text) * 0.97)
        for line in textwrap.wrap(text, letters, break_on_hyphens=False):
            self.height += size * 1.45
            self.labels.append(Label(_MARGIN, self.height, line, size, colour, bold))


def _text_width(text: str, size: float, *, bold: bool = False) -> float:
    """Near enough for DejaVu Sans, and known without loading it."""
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


def _short(value: AxisValue) -> str:
    return one_line(value or "", 24) or "default"


class _Shape:
    """The measurements of one panel."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        longest = max(_text_width(_short(column), _SMALL) for column in panel.columns)
        self.dense = len(panel.columns) * len(panel.grids) > _ROOMY_COLUMNS
        self.column = _ROW if self.dense else max(28.0, longest + 5)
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
        gaps = [3.0 * (above[:-1] != below[:-1]) for above, below in pairwise(panel.rows)]
        self.row_tops = list(accumulate((_ROW + gap for gap in gaps), initial=0.0))
        self.bands = self._bands()

    def _bands(self) -> list[list[tuple[Grid, list[AxisValue]]]]:
        """Grids go side by side, and wrap like words."""
        fitting = int(_WIDEST // self.column)
        bands: list[list[tuple[Grid, list[AxisValue]]]] = [[]]
        for grid in self.panel.grids:
            for start in range(0, len(self.panel.columns), fitting):
                piece = grid, self.panel.columns[start : start + fitting]
                if bands[-1] and self.band_width([*bands[-1], piece]) > _WIDEST:
                    bands.append([])
                bands[-1].append(piece)
        return bands

    def row_label(self, axis: str, value: AxisValue) -> str:
        labels = self.panel.setting_labels.get(axis)
        return labels[value] if labels else _short(value)

    def heading(self, grid: Grid) -> str:
        return f"{axis_name(self.panel.column_axis)} on {one_line(grid.device, 80)}"

    def piece_width(self, grid: Grid, columns: list[AxisValue]) -> float:
        return max(len(columns) * self.column, _text_width(self.heading(grid), _SMALL, bold=True))

    def band_width(self, band: list[tuple[Grid, list[AxisValue]]]) -> float:
        return sum(self.piece_width(*piece) + _GAP for piece in band) - _GAP


def compose(summary: Summary) -> Scene:
    shapes = [_Shape(s.panel) if s.panel.measured else None for s in summary.sections]
    # One left edge for all panels lines their columns up.
    left = max((shape.left for shape in shapes if shape), default=0.0)
    bands = [shape.band_width(band) for shape in shapes if shape for band in shape.bands]
    scene = Scene(2 * _MARGIN + max(_NARROWEST, left + max(bands, default=0.0)), _MARGIN - 8)
    scene.paragraph(summary.title, 13, _INK, bold=True)
    scene.height += 2
    scene.paragraph(summary.limits, _BODY, _INK)
    _legend(scene, summary)
    for section, shape in zip(summary.sections, shapes, strict=True):
        _section(scene, section, shape, _MARGIN + left)
    _divide(scene)
    scene.paragraph(f"{summary.measured_how} Only the versions shown were tested.", _SMALL, _MUTED)
    scene.height += _MARGIN - 4
    return scene


def _divide(scene: Scene) -> None:
    scene.height += 9
    scene.rules.append((_MARGIN, scene.width - _MARGIN, scene.height))
    scene.height += 2


def _legend(scene: Scene, summary: Summary) -> None:
    x = _MARGIN
    scene.height += 8
    for mark in tally(r for s in summary.sections if s.panel.measured for r in s.results):
        width = _ROW + 4 + _text_width(mark.meaning, _BODY)
        if x + width > scene.width - _MARGIN:
            x = _MARGIN
            scene.height += _ROW + 2
        scene.tiles.append(Tile(x, scene.height, _ROW, _ROW, mark.key))
        scene.labels.append(Label(x + _ROW + 3, scene.height + 10, mark.meaning, _BODY, _INK))
        x += width + _GAP
    scene.height += _ROW if x > _MARGIN else -8


def _section(scene: Scene, section: Section, shape: _Shape | None, left: float) -> None:
    _divide(scene)
    name_width = _text_width(section.name, 9.5, bold=True) + 8
    scene.paragraph(section.name or " ", 9.5, _INK, bold=True)
    if name_width + _text_width(section.verdict, _BODY) < scene.width - 2 * _MARGIN:
        scene.labels.append(Label(_MARGIN + name_width, scene.height, section.verdict, _BODY))
    else:
        scene.paragraph(section.verdict, _BODY, _MUTED)
    if section.recommendation:
        scene.paragraph(section.recommendation.words, _BODY, _MUTED)
    if shape:
        for band in shape.bands:
            scene.height += 3 + shape.header
            _row_labels(scene, shape, left)
            x = left
            for grid, columns in band:
                _grid(scene, shape, grid, columns, x)
                x += shape.piece_width(grid, columns) + _GAP
            scene.height += shape.row_tops[-1] + _ROW


def _row_labels(scene: Scene, shape: _Shape, left: float) -> None:
    rows = shape.panel.rows
    right = left - shape.left - _GAP / 2 + 2
    for index, axis in enumerate(shape.panel.row_axes):
        right += shape.label_widths[index]
        scene.labels.append(Label(right, scene.height - 3, axis_name(axis), _SMALL, align="right"))
        for number, row in enumerate(rows):
            if number == 0 or rows[number - 1][: index + 1] != row[: index + 1]:
                y = scene.height + shape.row_tops[number] + 9.5
                text = shape.row_label(axis, row[index])
                scene.labels.append(Label(right, y, text, _SMALL, _INK, align="right"))


def _grid(scene: Scene, shape: _Shape, grid: Grid, columns: list[AxisValue], left: float) -> None:
    top = scene.height
    heading = shape.heading(grid)
    scene.labels.append(Label(left + 1, top - shape.header + 11, heading, _SMALL, _INK, bold=True))
    for index, column in enumerate(columns):
        x = left + index * shape.column
        middle = x + shape.column / 2
        if shape.dense:
            label = Label(middle + 2.5, top - 2, _short(column), _SMALL, _INK, upright=True)
        else:
            label = Label(middle, top - 3, _short(column), _SMALL, _INK, align="center")
        scene.labels.append(label)
        for number, row in enumerate(shape.panel.rows):
            if result := grid.cells.get((row, column)):
                y = top + shape.row_tops[number]
                scene.tiles.append(Tile(x, y, shape.column, _ROW, mark_of(result).key))
