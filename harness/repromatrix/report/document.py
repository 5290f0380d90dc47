"""Read and write `results.json`."""

import json
from pathlib import Path

from pydantic import ValidationError

from repromatrix.errors import InputError
from repromatrix.report_files import ReportFile
from repromatrix.results import RESULTS_FORMAT, Run
from repromatrix.store.migrations.results import upgrade_run
from repromatrix.system.textfile import read_text
from repromatrix.text import one_line

_MAX_BYTES = 1 << 30


def results_file(path: Path) -> Path:
    """Return the `results.json` in a folder, or the path itself if it is not a folder."""
    return path / ReportFile.RESULTS if path.is_dir() else path


def load_run(path: str | Path) -> Run:
    """Read a run from a `results.json`, or from the folder that holds one."""
    path = results_file(Path(path))

    def refusal(problem: str) -> InputError:
        return InputError(f"{path}: {problem}. Give the results.json that `repromatrix run` wrote.")

    if not path.exists():
        raise refusal("does not exist")
    text = read_text(path, _MAX_BYTES)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if not text.lstrip().startswith("{"):
            raise refusal("is not JSON" if text.strip() else "is empty") from None
        raise InputError(
            f"{path}:{error.lineno}: is truncated or damaged JSON ({error.msg}). "
            "Copy it again, or write it anew with `repromatrix run`."
        ) from None
    except (RecursionError, ValueError):
        raise refusal("is not a results file of repromatrix") from None
    if not isinstance(document, dict) or type(document.get("format")) is not int:
        raise refusal("is not a results file: it has no format number")
    if document["format"] > RESULTS_FORMAT:
        raise InputError(
            f"{path}: is in format {document['format']}, newer than format {RESULTS_FORMAT}, "
            "which this repromatrix reads. Upgrade repromatrix."
        )
    if document["format"] < 1 or "results" not in document:
        raise refusal("is not a results file of repromatrix")
    try:
        return upgrade_run(Run.model_validate(document))
    except ValidationError as error:
        first = error.errors()[0]
        field = one_line(".".join(str(step) for step in first["loc"]), 100)
        raise refusal(f"is not a valid results file, at {field}: {first['msg']}") from None


def dump_run(run: Run) -> str:
    # Escaped to ASCII, so that it survives any locale and cannot drive a terminal.
    return json.dumps(run.model_dump(), indent=1, default=lambda moment: moment.isoformat()) + "\n"
