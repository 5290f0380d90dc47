"""The noxfile and the workflow, which install repromatrix and run the study."""

import re
import sys
from importlib.metadata import distribution
from pathlib import Path

from repromatrix.commands.starting.rendering import render
from repromatrix.listener import Listener
from repromatrix.package_lists.given import installed_from

WORKFLOW = ".github/workflows/compatibility.yml"


def noxfile_files(folder: Path, listener: Listener) -> dict[str, str]:
    return {
        "noxfile.py": render("noxfile.py", {"origin": _origin(), "interpreter": sys.executable})
    }


def workflow_files(folder: Path, listener: Listener) -> dict[str, str]:
    origin = _origin()
    if not re.search(r"https?://", origin or ""):
        origin = None
        listener.say(f"this repromatrix came from a local path, so set REPROMATRIX in {WORKFLOW}")
    return {WORKFLOW: render("workflow.yml", {"origin": origin})}


def _origin() -> str | None:
    """Return a requirement for this same repromatrix, whose bare name might be a stranger's."""
    address = installed_from(distribution("repromatrix"))
    return address and f"repromatrix @ {address}"
