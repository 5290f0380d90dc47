"""Write the lock and the constraints of each recommended cell as requirements files."""

from contextlib import suppress
from pathlib import Path

from repromatrix.report.recommend import FOLDER, generated_header
from repromatrix.report.summary import Summary
from repromatrix.system.textfile import write_atomically


def write_requirements(summary: Summary, out: Path) -> list[Path]:
    """Write each recommendation's files, and remove those that an earlier report left behind."""
    texts: dict[str, str] = {}
    for section in summary.sections:
        if section.recommendation:
            texts |= section.recommendation.files
    for name, text in texts.items():
        write_atomically(out / name, text)
    _remove_stale(out, current=set(texts))
    return [out / name for name in texts]


def _remove_stale(out: Path, current: set[str]) -> None:
    for path in (out / FOLDER).glob("*.txt"):
        name = f"{FOLDER}/{path.name}"
        if name not in current and path.is_file():
            ours = generated_header(name).encode(errors="replace")
            with path.open("rb") as file:
                opening = file.read(len(ours))
            if opening == ours:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()
