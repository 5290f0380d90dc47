"""`repromatrix doctor`: check this host, an environment or a package list."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.cache import settings_with_cache
from repromatrix.commands.shared.console import JsonFlag, print_json
from repromatrix.cuda import gpus
from repromatrix.diagnosis.check import Check
from repromatrix.doctor.environment import check_environment, check_packages
from repromatrix.doctor.host import check_host
from repromatrix.package_lists.given import read_given
from repromatrix.package_lists.model import NoteKind
from repromatrix.resolve.sources import open_sources
from repromatrix.results import Record
from repromatrix.text import one_line


class Checkup(Record):
    findings: list[Check]
    """One entry for each finding."""


def doctor(
    python: Annotated[
        str | None, typer.Option(metavar="PATH", help="Also check this environment's jax or torch.")
    ] = None,
    reported: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FILE", help="Check a package list instead; - is standard input."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check this host, an environment or a package list. Each finding comes with its fix."""
    checks: list[Check] = []
    if reported:
        listed = read_given(reported, "--from")
        checks += check_packages(listed)
        checks += [
            Check("list", "ok", note.text)
            if note.kind is NoteKind.LINES_TAKEN
            else Check("list", "note", note.text, "check it by hand")
            for note in listed.notes
        ]
    if python or not reported:
        present = gpus.choose_gpus(gpus.read_gpus(), None)
        of_python = list(check_environment(python, present)) if python else []
        checks += [*check_host(open_sources(settings_with_cache()), present), *of_python]
    if as_json:
        print_json(Checkup(findings=checks).model_dump())
        return
    for check in checks:
        print(f"{check.status:<8}{check.subject:<9}{one_line(check.finding, 600)}")
        if check.fix:
            print(f"{'':<12}fix: {one_line(check.fix, 600)}")
