"""Keep the heatmap files up to date, drawing only when the picture would differ."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from threading import Lock, Thread

from repromatrix.report.formats.heatmap.layout import lay_out_heatmap
from repromatrix.report.marks import MARKS
from repromatrix.report.summary import Summary
from repromatrix.report_files import ReportFile

_loading = Lock()


@cache
def prepare_to_draw() -> None:
    """Load matplotlib while other work goes on, and not after it."""
    Thread(target=_load_drawing).start()


def _load_drawing() -> None:
    # Programs that Jupyter starts inherit a backend that only its own environment has, and
    # matplotlib then fails to import. We need none, but a caller of the API may.
    with _loading:
        if (backend := os.environ.get("MPLBACKEND")) and "matplotlib" not in sys.modules:
            os.environ["MPLBACKEND"] = "agg"
            try:
                with suppress(ValueError):
                    import_module("matplotlib").rcParams["backend"] = backend
            finally:
                os.environ["MPLBACKEND"] = backend
    import_module("repromatrix.report.formats.heatmap.drawing")


def heatmap_files(summary: Summary, out: Path) -> dict[str, bytes]:
    """Return the pictures by name, taking those in `out` if they show the same."""
    layout = lay_out_heatmap(summary)
    drawing_code = files(__name__).joinpath("drawing.py").read_bytes()
    fingerprint = (
        "layout-" + hashlib.sha256(ascii((layout, MARKS)).encode() + drawing_code).hexdigest()[:32]
    )
    names = (ReportFile.HEATMAP_PNG, ReportFile.HEATMAP_SVG)
    pictures = [(out / name).read_bytes() if (out / name).is_file() else b"" for name in names]
    if not all(fingerprint.encode() in picture for picture in pictures):
        _load_drawing()
        from repromatrix.report.formats.heatmap.drawing import draw

        pictures = draw(layout, fingerprint)
    return dict(zip(names, pictures, strict=True))
