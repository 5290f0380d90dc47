"""Write the lock and the constraints of each recommended cell as requirements files."""

from pathlib import Path

from repromatrix.report.summary import Summary
from repromatrix.system.textfile import write_atomically


def write_requirements(summary: Summary, out: Path) -> list[Path]:
    texts: dict[str, str] = {}
    for section in summary.sections:
        if section.recommendation:
            texts |= section.recommendation.files
    for name, text in texts.items():
        write_atomically(out / name, text)
    return [out / name for name in texts]
