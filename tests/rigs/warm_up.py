"""What the server of `forked.py` does once, so that no command that it forks does it again.

Nothing here may depend on a folder or a variable, since each command gets its own.
"""

import gc
from importlib import import_module

from pydantic import BaseModel

from report.samples import result, run_of
from repromatrix import cli
from repromatrix.diagnosis.catalogue import diagnose
from repromatrix.report.formats.heatmap.drawing import draw
from repromatrix.report.formats.heatmap.layout import lay_out_heatmap
from repromatrix.report.formats.page import render_page
from repromatrix.report.summary import Summary

IMPORTED_LATE = ("docker", "pynvml", "pypi_simple", "rich.live", "uv", "rigs.forked")


def build_models(base):
    for model in base.__subclasses__():
        if model.__module__.startswith("repromatrix."):
            model.model_rebuild(raise_errors=False)
        build_models(model)


for name in (*IMPORTED_LATE, *(f"repromatrix.commands.{name}" for name in cli.COMMANDS)):
    import_module(name)
build_models(BaseModel)
diagnose(None, "ValueError: anything")
summary = Summary(run_of(result()))
render_page(summary)
draw(lay_out_heatmap(summary), "")
# A collection in a child would write to every object, and so copy all of the server's memory.
gc.freeze()
