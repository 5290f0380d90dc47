"""Keep the study that `revive` wrote in step with a port, since it pins the old releases."""

from pathlib import Path
from typing import Any

import yaml

from repromatrix.report.folder import is_sealed, sealed
from repromatrix.report.redact import Redactor
from repromatrix.search.port.answer import Port
from repromatrix.search.revive.files import write_study
from repromatrix.search.revive.public_study import without_secrets
from repromatrix.study.job import Job


def follow_patch(job: Job, answer: Port, redactor: Redactor, *, is_written: bool) -> list[str]:
    """Rewrite each unedited study of this program if the patch was applied. Return notes."""
    folder, public, notes = job.repro.folder, without_secrets(job), []
    program = _program(public.document)
    for path in filter(_is_from_revive, [folder / "matrix.yaml", *folder.glob("revived*.yaml")]):
        content = path.read_bytes()
        is_ours = is_sealed(content) and _program(yaml.safe_load(content)) == program
        if is_ours and is_written:
            write_study(path, public, list(map(redactor.text, answer.changes)))
            notes.append(f"{path.name}, which `revive` wrote, now has the new releases.")
        else:
            fix = "Use --write, or rerun `revive` after the patch." if is_ours else "Edit it."
            notes.append(f"{path.name}, from `revive`, may still pin the old releases. {fix}")
    return notes


def _is_from_revive(path: Path) -> bool:
    """An edited study still starts with the seal's words, though its digest no longer holds."""
    words = sealed("").partition("(")[0].encode()
    return path.is_file() and path.read_bytes().startswith(words)


def _program(study: dict[str, Any]) -> list[object]:
    repros = study["repros"].values()
    return [repro.get(key) for repro in repros for key in ("script", "command", "args")]
