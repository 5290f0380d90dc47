"""Draw a heatmap. Importing this module takes most of a second, so do it only to draw."""

import io
import warnings
from collections import defaultdict
from typing import Any

import matplotlib
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, Transform

from repromatrix.report.formats.heatmap.layout import HeatmapLayout, Tile
from repromatrix.report.marks import HOLLOW, MARKS

_LINE = "#d1d9e0"
_DPI = 144
_MOST_PIXELS = 24e6
_LONGEST_SIDE = 60_000
_SETTINGS: dict[Any, Any] = {
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",
    "svg.hashsalt": "repromatrix",
    "text.hinting": "none",
    "text.parse_math": False,
}


def draw(layout: HeatmapLayout, fingerprint: str) -> list[bytes]:
    """Return the PNG and the SVG, each with the fingerprint in its metadata."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        # The user's own matplotlibrc may ask for LaTeX, or for another font.
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = _figure(layout)
        width, height = layout.width / 72, layout.height / 72
        dpi = min(_DPI, (_MOST_PIXELS / width / height) ** 0.5, _LONGEST_SIDE / max(width, height))
        png, svg = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=max(dpi, 12), metadata={"Comment": fingerprint})
        figure.savefig(svg, format="svg", metadata={"Identifier": fingerprint, "Date": None})
    return [png.getvalue(), svg.getvalue()]


def _figure(layout: HeatmapLayout) -> Figure:
    figure = Figure(figsize=(layout.width / 72, layout.height / 72), facecolor="white")
    to_page = Affine2D().scale(1 / layout.width, -1 / layout.height).translate(0, 1)
    transform = to_page + figure.transFigure
    tiles = defaultdict(list)
    for tile in layout.tiles:
        tiles[tile.mark, tile.width, tile.height].append(tile)
    for _, alike in sorted(tiles.items()):
        _draw_tiles(figure, transform, alike)
    for left, right, y in layout.rules:
        figure.add_artist(Line2D([left, right], [y, y], lw=0.5, color=_LINE, transform=transform))
    for label in layout.labels:
        figure.text(
            label.x,
            label.y,
            label.text,
            transform=transform,
            size=label.size,
            color=label.colour,
            weight="bold" if label.bold else "normal",
            ha=label.align,
            rotation=90 if label.upright else 0,
            rotation_mode="anchor",
        )
    return figure


def _draw_tiles(figure: Figure, transform: Transform, alike: list[Tile]) -> None:
    """Draw equal tiles as one shape at many offsets, which keeps thousands quick and small."""
    mark, width, height = MARKS[alike[0].mark], alike[0].width, alike[0].height
    centres = [(tile.x + width / 2, tile.y + height / 2) for tile in alike]
    box = BoxStyle.Round(pad=0, rounding_size=2)(
        0.8 - width / 2, 0.8 - height / 2, width - 1.6, height - 1.6, 1
    )
    edge = _LINE if mark in HOLLOW else "none"
    glyph = _glyph(mark.glyph, bold=bool(mark.emoji))
    for path, fill, outline in ((box, mark.fill, edge), (glyph, mark.ink, "none")):
        shapes = PathCollection(
            [path],
            sizes=[1],
            offsets=centres,
            offset_transform=transform,
            facecolors=fill,
            edgecolors=outline,
            linewidths=0.6,
        )
        shapes.set_transform(Affine2D())
        figure.add_artist(shapes)


def _glyph(character: str, *, bold: bool) -> Path:
    font = FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal")
    outline = TextPath((0, 0), character, size=9 if bold else 7.5, prop=font)
    bounds = outline.get_extents()
    centred = Affine2D().translate(-bounds.intervalx.mean(), -bounds.intervaly.mean())
    return outline.transformed(centred)
