"""Write in a reports folder, replacing and removing only the files that we wrote there."""

import hashlib
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from repromatrix.errors import InputError
from repromatrix.report.document import RESULTS_FILE, load_run
from repromatrix.report.recommend import FOLDER, generated_header
from repromatrix.report.seal import is_sealed
from repromatrix.results import REPORT_LISTING as LISTING
from repromatrix.secrets.door import hide
from repromatrix.system.folders import hold
from repromatrix.system.textfile import write_atomically

_HEADER = "# repromatrix wrote these files, and replaces them while their digests match.\n"
_HEATMAP = rb"(?:scene|layout)-[0-9a-f]{32}"
_PLOT = rb'\A<svg [^>]*class="repromatrix-plot"'
# How a file is known where no list came with it, as from the first release or out of git.
_SIGNATURES = {
    "compatibility.md": rb"\n!\[Heatmap of the tables below\]\(heatmap\.svg\)",
    "index.html": rb'<meta name="generator" content="repromatrix">',
    "results.csv": rb'\A"repro",.*"seconds","advice","limits"',
    "junit.xml": rb"\n<testsuites tests=.*(?:/>\s*\Z|\s*<testsuite .*\s*<properties>\s*"
    rb'<property name="advice")',
    "badge.svg": rb'(?s)<title>compatibility: .*</title>\s*<clipPath id="round">',
    "numbers.svg": _PLOT,
    "heatmap.png": _HEATMAP,
    "heatmap.svg": _HEATMAP,
}
REPORT_FILES = (RESULTS_FILE, *_SIGNATURES)
_ANSWER = re.compile(rb"(?s)\A### .*\n- \*\*Probes:\*\* \d+ run, \d+ from the store")
_LOCK_FILE = re.compile(r"revive-[^/]+\.txt")
_UNSEALED_LOCK = re.compile(
    rb"# For Python 3\.\d+.*\n(?:(?:\S+===?\S+ \\|\S+ @ .+|    --hash=.+|--find-links \S+)\n)*"
)
_BUILD_FILE = re.compile(
    r"Dockerfile|ca-bundle\.crt|project/.+|(?:requirements|constraints|overrides|excludes|no-deps)\.in"
    r"|(?:nvidia|numerics|packages|jax|torch|conda)\.txt|conda\.sh"
    r"|Apptainer\.def|install\.sh|build-[0-9a-f]{8}\.txt|build-constraints\.in"
)


class ReportFolder:
    """A folder whose list holds a digest of each file that we wrote. Names are relative to it.

    A file is listed before it is written, so a killed run leaves none that the next would refuse.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listing = path / LISTING
        self._digests: dict[str, list[str]] = defaultdict(list)
        self._written: set[str] = set()
        self._is_open = False
        self._opening = threading.Lock()
        if os.path.lexists(self._listing) and not self._read_listing():
            raise _refusal(self._listing)
        # Results that the list does not know mean that a whole report came without one.
        self._came_unlisted = not self._is_listed(RESULTS_FILE) and is_results(path / RESULTS_FILE)

    def check(self, names: Iterable[str]) -> None:
        """Refuse if writing any of these files would replace something that is not ours."""
        for name in names:
            for parent in (self.path / each for each in Path(name).parents[:-1]):
                if os.path.lexists(parent) and not parent.is_dir():
                    raise _refusal(parent)
            if os.path.lexists(self.path / name) and not self.owns(name):
                raise _refusal(self.path / name)

    def check_build_folder(self, name: str) -> None:
        """Refuse if a Dockerfile, or any file that may come with one, could not be written here."""
        inside = (each.removeprefix(f"{name}/") for each in self.files_under(name))
        self.check(f"{name}/{x}" for x in ("Dockerfile", *filter(_BUILD_FILE.fullmatch, inside)))

    def owns(self, name: str) -> bool:
        if self._is_listed(name):
            return True
        self._read_listing()  # another run may be writing here too
        if self._is_listed(name):
            return True
        if _is_sealed_lock(self.path / name):
            return True  # git may have brought another's since ours was listed
        was_changed = name in self._digests and not self._came_unlisted and name != RESULTS_FILE
        return not was_changed and self._looks_ours(name)

    def write(self, name: str, content: str | bytes, mode: int | None = None) -> Path:
        data = hide(content).encode(errors="replace") if isinstance(content, str) else content
        self._open()
        with hold(self._listing):
            self.check([name])
            digest = hashlib.sha256(data).hexdigest()
            self._add(name, digest)
            if _digest(self.path / name) != digest:
                write_atomically(self.path / name, data)
            if mode is not None:
                (self.path / name).chmod(mode)
        return self.path / name

    def link(self, name: str, target: str) -> None:
        self._open()
        with hold(self._listing):
            self.check([name])
            self._add(name, _link_digest(target))
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).unlink(missing_ok=True)
            (self.path / name).symlink_to(target)

    def remove(self, names: Iterable[str]) -> None:
        """Remove those of these files that are ours, and the folders that this leaves empty."""
        for name in [each for each in names if os.path.lexists(self.path / each)]:
            self._open()
            with hold(self._listing), suppress(FileNotFoundError):
                if self.owns(name):
                    (self.path / name).unlink()
                    with suppress(OSError):
                        for parent in Path(name).parents[:-1]:
                            (self.path / parent).rmdir()

    def files_under(self, name: str) -> Iterator[str]:
        for parent, folders, files in os.walk(self.path / name):
            links = [each for each in folders if os.path.islink(os.path.join(parent, each))]
            yield from (str(Path(parent, x).relative_to(self.path)) for x in (*files, *links))

    def tidy(self) -> None:
        """Drop from the list the files that are gone, and the earlier digests of those written."""
        if not self._is_open:
            return
        with hold(self._listing):
            self._read_listing()
            lines = [
                _line(name, digest)
                for name, digests in sorted(self._digests.items())
                if os.path.lexists(self.path / name)
                for digest in (digests[-1:] if name in self._written else dict.fromkeys(digests))
            ]
            # In place, since the lock is on this very file.
            with self._listing.open("r+") as file:
                file.write(_HEADER + "".join(lines))
                file.truncate()

    def _open(self) -> None:
        """Start the list, with the files that came without one, while they can still be told."""
        with self._opening:
            if self._is_open:
                return
            with hold(self._listing):
                if not self._listing.stat().st_size:
                    self._listing.write_text(_HEADER)
                if self._came_unlisted:
                    names = [*REPORT_FILES, *(path.name for path in self.path.glob("b*-*.*"))]
                    names += [
                        x for d in (FOLDER, "logs", "dockerfiles") for x in self.files_under(d)
                    ]
                    for name in filter(self._looks_ours, names):
                        self._add(name, _digest(self.path / name))
            self._is_open, self._came_unlisted = True, False

    def _add(self, name: str, digest: str) -> None:
        with self._listing.open("a") as file:
            file.write(_line(name, digest))
        self._digests[name].append(digest)
        self._written.add(name)

    def _read_listing(self) -> bool:
        """Read the list, and tell whether the file is one."""
        if self._listing.is_symlink() or not self._listing.is_file():
            return False
        text = self._listing.read_text(errors="replace")
        digests = defaultdict(list)
        for digest, name in re.findall(r"(?m)^([0-9a-f]{64})  (\S+)$", text):
            digests[unquote(name, errors="surrogateescape")].append(digest)
        self._digests = digests
        return not text or text.startswith(_HEADER)

    def _is_listed(self, name: str) -> bool:
        return (digests := self._digests.get(name)) is not None and _digest(
            self.path / name
        ) in digests

    def _looks_ours(self, name: str) -> bool:
        path, parts = self.path / name, name.split("/")
        if parts[0] == "dockerfiles" and len(parts) > 3:
            dockerfile = "/".join([*parts[:3], "Dockerfile"])
            is_unlisted = self._came_unlisted or not self._is_listed(dockerfile)
            is_build_file = _BUILD_FILE.fullmatch("/".join(parts[3:]))
            return bool(is_unlisted and is_build_file and self._is_our_dockerfile(dockerfile))
        if path.is_symlink() or not path.is_file():
            return False
        if name == RESULTS_FILE:
            return is_results(path)
        if name in _SIGNATURES:
            return bool(re.search(_SIGNATURES[name], path.read_bytes()))
        if parts[0] == FOLDER:
            return path.read_bytes().startswith(
                generated_header(name).encode(errors="replace")[:-1]
            )
        if _LOCK_FILE.fullmatch(name):
            return bool(_UNSEALED_LOCK.fullmatch(path.read_bytes()))
        if name == "regressions.md":
            return path.read_bytes().startswith(b"## What broke since the baseline\n")
        if re.fullmatch(r"(?:bisect|blame)-[^/]+\.md", name):
            return bool(_ANSWER.match(path.read_bytes()))
        if re.fullmatch(r"bisect-[^/]+\.svg", name):
            return bool(re.match(_PLOT, path.read_bytes()))
        # A log has no signature, but it is named after a cell and lies beside our results.
        return self._came_unlisted and bool(re.fullmatch(r"logs/[^/]+/python-\d[^/]*\.log", name))

    def _is_our_dockerfile(self, name: str) -> bool:
        path = self.path / name
        if path.is_symlink() or not path.is_file():
            return False
        text = path.read_text("utf-8", "replace")
        # A user's template may lack the sentence.
        return "Written by repromatrix;" in text or text in self._texts_of_results

    @cached_property
    def _texts_of_results(self) -> set[str]:
        return set(load_run(self.path).texts.values()) if self._came_unlisted else set()


def is_results(path: Path) -> bool:
    try:
        return path.is_file() and not path.is_symlink() and load_run(path) is not None
    except InputError:
        return False


def check_results_file(path: Path) -> None:
    """Refuse to write results over anything but other results."""
    if os.path.lexists(path) and not is_results(path):
        raise _refusal(path)


def _is_sealed_lock(path: Path) -> bool:
    is_lock = _LOCK_FILE.fullmatch(path.name) and path.is_file() and not path.is_symlink()
    return bool(is_lock) and is_sealed(path.read_bytes().partition(b"\n")[2])


def _refusal(path: Path) -> InputError:
    return InputError(
        f"{path}: would be replaced, but repromatrix did not write it, or it was changed since. "
        "Move it away, or name another place with --out."
    )


def _line(name: str, digest: str) -> str:
    return f"{digest}  {quote(name, errors='surrogateescape')}\n"


def _digest(path: Path) -> str:
    if path.is_symlink():
        return _link_digest(os.readlink(path))
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _link_digest(target: str) -> str:
    return hashlib.sha256(b"link to " + os.fsencode(target)).hexdigest()
