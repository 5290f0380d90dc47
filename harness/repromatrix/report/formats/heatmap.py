"""Keep the heatmap files up to date, drawing only when the picture would differ."""

import hashlib
from functools import cache
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from threading import Thread

from repromatrix.report.formats.heatmap_layout import compose
from repromatrix.report.marks import MARKS
from repromatrix.report.summary import Summary
from repromatrix.system.textfile import write_atomically


@cache
def prepare_to_draw() -> None:
    """Load pandas and matplotlib while other work goes on, and not after it."""
    Thread(target=import_module, args=["repromatrix.report.formats.heatmap_drawing"]).start()


def write_heatmap(summary: Summary, out: Path) -> list[Path]:
    scene = compose(summary)
    painter = files("repromatrix.report.formats").joinpath("heatmap_drawing.py").read_bytes()
    stamp = "scene-" + hashlib.sha256(ascii((scene, MARKS)).encode() + painter).hexdigest()[:32]
    paths = [out / "heatmap.png", out / "heatmap.svg"]
    if not all(path.is_file() and stamp.encode() in path.read_bytes() for path in paths):
        from repromatrix.report.formats.heatmap_drawing import draw

        for suffix, image in draw(scene, stamp).items():
            write_atomically(out / f"heatmap.{suffix}", image)
    return paths
