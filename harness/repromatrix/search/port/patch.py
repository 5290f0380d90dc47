"""Write edited files as a patch, or into the checkout."""

import difflib
import io
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.inputs.git import Git
from repromatrix.secrets.door import hide
from repromatrix.system.textfile import write_atomically
from repromatrix.text import listed


@dataclass(frozen=True)
class Patch:
    folder: Path
    before: Mapping[str, bytes]
    after: Mapping[str, bytes]
    """The edited files, named from the folder."""

    @property
    def root(self) -> Path:
        """Where `git apply` is to run: the folder, or the nearest above it with every file."""
        return Path(os.path.commonpath([self.folder, *map(self._path, self.after)]))

    def name_of(self, name: str) -> str:
        return os.path.relpath(self._path(name), self.root)

    def text(self) -> str:
        """Return a unified diff. Bytes that are not UTF-8 are kept, as surrogates."""
        usual = self._diff(context=3)
        # A secret in the lines around an edit would be hidden, and they would then not match.
        return usual if hide(usual) == usual else self._diff(context=1)

    def write(self, git: Git) -> None:
        """Edit the checkout, unless a file holds work that git could not bring back."""
        paths = {name: self._path(name) for name in self.after}
        if moved := [k for k, x in paths.items() if not _holds(x, self.before[k])]:
            raise InputError(f"--write: {listed(moved)} changed during the search. Run it again.")
        if unsaved := [name for name, path in paths.items() if _is_uncommitted(path, git)]:
            raise InputError(
                f"--write: there is uncommitted work in {listed(unsaved)}, so nothing was "
                "edited. Commit it and run the command again, or apply the patch yourself."
            )
        for name, path in paths.items():
            if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
                raise InputError(f"--write: {name} is read-only. Make it writable.")
        for name, path in paths.items():
            mode = path.stat().st_mode
            write_atomically(path, self.after[name])
            path.chmod(mode)

    def _path(self, name: str) -> Path:
        return Path(os.path.normpath(self.folder / name))

    def _diff(self, context: int) -> str:
        lines = (line for name in sorted(self.after) for line in self._lines(name, context))
        return b"".join(lines).decode(errors="surrogateescape")

    def _lines(self, name: str, context: int) -> Iterator[bytes]:
        # With a `diff --git` header, git would skip the patch in silence in a subfolder.
        a, b = (_label(f"{side}/{self.name_of(name)}") for side in "ab")
        old, new = (io.BytesIO(files[name]).readlines() for files in (self.before, self.after))
        for line in difflib.diff_bytes(difflib.unified_diff, old, new, a, b, n=context):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _label(name: str) -> bytes:
    """Spell a file's name as git does, in quotes if it has anything unusual."""
    data = os.fsencode(name)
    if name.isprintable() and not set(name) & set('"\\'):
        return data + b"\t" if " " in name else data
    return b'"' + b"".join(b"\\%03o" % byte for byte in data) + b'"'


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data


def _is_uncommitted(path: Path, git: Git) -> bool:
    """Outside git there is nothing to commit to, and the saved patch is what undoes the edits."""
    status = ("status", "--porcelain", "--ignored", "--untracked-files=all")
    return bool(git.query(path.parent, *status, "--", f":(literal){path.name}"))
