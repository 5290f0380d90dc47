"""Keep the heatmap files up to date, drawing only when the picture would differ."""

import hashlib
from functools import cache
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from threading import Thread

from repromatrix.report.formats.heatmap.layout import lay_out_heatmap
from repromatrix.report.marks import MARKS
from repromatrix.report.summary import Summary
from repromatrix.system.textfile import write_atomically


@cache
def prepare_to_draw() -> None:
    """Load pandas and matplotlib while other work goes on, and not after it."""
    Thread(target=import_module, args=["repromatrix.report.formats.heatmap.drawing"]).start()


def write_heatmap(summary: Summary, out: Path) -> list[Path]:
    layout = lay_out_heatmap(summary)
    drawing_code = files(__name__).joinpath("drawing.py").read_bytes()
    fingerprint = (
        "layout-" + hashlib.sha256(ascii((layout, MARKS)).encode() + drawing_code).hexdigest()[:32]
    )
    paths = [out / "heatmap.png", out / "heatmap.svg"]
    if not all(path.is_file() and fingerprint.encode() in path.read_bytes() for path in paths):
        from repromatrix.report.formats.heatmap.drawing import draw

        for suffix, image in draw(layout, fingerprint).items():
            write_atomically(out / f"heatmap.{suffix}", image)
    return paths
