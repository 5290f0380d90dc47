"""Build a project in a copy, so that its checkout stays as it is, even for an editable install."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import Distribution
from pathlib import Path

from repromatrix.errors import InstallError
from repromatrix.guest import GUEST
from repromatrix.system.folders import remove_tree
from repromatrix.system.process import Stop, run_program
from repromatrix.text import listed


@dataclass(frozen=True)
class ProjectCopy:
    """The folder in which a project is built, and which stands in for the checkout until then."""

    snapshot: Path
    folder: Path

    def reset(self) -> None:
        """Drop whatever a build or a program has written."""
        remove_tree(self.folder)
        shutil.copytree(self.snapshot, self.folder, symlinks=True)

    def installed_in(self, site: Path) -> Distribution | None:
        origins = site.glob("*.dist-info/direct_url.json")
        own = (x.parent for x in origins if self.folder.as_uri() in x.read_text("utf-8"))
        return next(map(Distribution.at, own), None)

    def files_in(self, site: Path) -> list[str]:
        """List what was installed from this copy, as paths from `site`."""
        installed = self.installed_in(site)
        return [str(file) for file in installed.files or ()] if installed else []

    def require_found(self, files: list[str], python: Path, stop: Stop) -> None:
        """Raise unless an editable install gives all the files that the wheel had."""
        listing = self.folder.with_name("files.json")
        listing.write_text(json.dumps(files))
        done = run_program([python, "-I", "-B", GUEST / "missing_files.py", listing], stop)
        if done.returncode:
            raise InstallError("it needs the folder that it was built in")
        if missing := done.stdout.split():
            raise InstallError(f"its build makes {listed(missing, 3)}, which the checkout lacks")

    def hand_over(self, site: Path, checkout: Path) -> None:
        """Make an editable install of this copy one of the checkout."""
        spellings = {
            ".json": checkout.as_uri().encode(),
            ".py": str(checkout).encode("unicode_escape").replace(b"'", rb"\x27"),
        }
        for path in (site / name for name in self.files_in(site)):
            old = self.folder.as_uri().encode() if path.suffix == ".json" else bytes(self.folder)
            if old in (content := path.read_bytes()):
                path.write_bytes(content.replace(old, spellings.get(path.suffix, bytes(checkout))))


@contextmanager
def project_copy(snapshot: Path, scratch: Path) -> Iterator[ProjectCopy]:
    # The path must be spelt alike in a URL, a string literal and a .pth file.
    parent = scratch if re.fullmatch(r"[\w./-]+", str(scratch), re.ASCII) else None
    with tempfile.TemporaryDirectory(prefix="repromatrix-", dir=parent) as folder:
        yield ProjectCopy(snapshot, Path(folder).resolve() / "project")
