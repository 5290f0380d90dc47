"""Carry out `--inject`: refresh a README's block, with links that its readers can follow."""

import os
import re
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote

import typer

from repromatrix.commands.shared.console import say
from repromatrix.errors import InputError
from repromatrix.inputs.git import Git
from repromatrix.report.folder import ReportFolder
from repromatrix.report.formats.block import Links
from repromatrix.report.inject import Readme
from repromatrix.report.publish import publish_for_readme
from repromatrix.report.redact import Redactor
from repromatrix.report.summary import Summary
from repromatrix.report_files import ReportFile
from repromatrix.results import Run
from repromatrix.system.process import Stop

InjectFlag = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Refresh the marked block of this README (.md or .rst)."),
]

_LINKED = (ReportFile.BADGE, ReportFile.MARKDOWN)
_BADGE_FOLDER = re.compile(rf"(?:\]\(|image:: )([^\s():]+)/{re.escape(ReportFile.BADGE)}")


def check_readme(path: Path, reports: Path) -> None:
    """Raise any error that `refresh_readme` would, so that a long run can refuse at once."""
    readme = Readme(path)
    if not readme.address:
        ReportFolder(_linked_folder(readme, reports.resolve())).check(_LINKED)


def refresh_readme(run: Run, path: Path, reports: Path) -> None:
    readme, summary = Readme(path), Summary(Redactor().run(run))
    if readme.address:
        site = readme.address.removesuffix(ReportFile.PAGE).rstrip("/")
        readme.write(readme.render(summary, Links(f"{site}/{ReportFile.BADGE}", f"{site}/")))
        return
    folder = _linked_folder(readme, reports.resolve())
    ways = (os.path.relpath(folder / name, readme.path.parent) for name in _LINKED)
    block = readme.render(summary, Links(*(quote(os.fsencode(way)) for way in ways)))
    if folder != reports.resolve():
        publish_for_readme(summary, folder, block)
    readme.write(block)
    say(f"{path} links to {os.path.relpath(folder)}/; commit them together.")


def _linked_folder(readme: Readme, reports: Path) -> Path:
    """Return the reports' folder if it can be committed with the README, or else one for a copy."""
    home = readme.path.parent
    git = Git(home, Stop())  # it only asks, and so needs no cache
    here = Path.cwd() if home.is_relative_to(Path.cwd()) else home
    top = Path(git.query(home, "rev-parse", "--show-toplevel") or here)
    is_in_docs = "docs" in home.relative_to(top).parts
    default = home / ("compatibility" if is_in_docs else "docs/compatibility")
    linked = [(home / unquote(way)).resolve() for way in _BADGE_FOLDER.findall(readme.block)]
    for folder in (reports, *linked, default):
        files = [str(folder / name) for name in _LINKED]
        if folder.is_relative_to(top) and not git.query(top, "check-ignore", *files):
            return folder
    raise InputError(
        f"--inject: git ignores the badge or the report in {os.path.relpath(default)}/, so the "
        "README could not link to them. Change .gitignore, or name another folder with --out."
    )
