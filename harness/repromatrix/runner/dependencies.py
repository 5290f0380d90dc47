"""What an attempt really depended on, and whether a stored one's dependencies still hold.

A dependency is written as `KIND NAME`, with the state that the attempt found. A name is in the
working copy, unless its kind starts with `host-`.
"""

import ast
import os
import re
import resource
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from repromatrix.digest import digest
from repromatrix.guest.file_trace import signature
from repromatrix.inputs.program_files import ProgramFiles
from repromatrix.inputs.selection import tree_listing
from repromatrix.inputs.working_copy import Access
from repromatrix.runner.attempt_folder import AttemptFolder
from repromatrix.runner.observe import Record
from repromatrix.study.job import Program

_LIMITS = ("AS", "DATA", "FSIZE", "NOFILE", "NPROC", "STACK")
_PATH_LIKE = re.compile(r"[\w./@+-]+")
_PYTHON = re.compile(r"(?:\S*/)?python[\d.]*(?: |$)")


@dataclass(frozen=True)
class Dependencies:
    states: dict[str, str]
    lacking: list[Access]
    """What the attempt touched and its copy left out. If there is any, the attempt is void."""
    left_out: tuple[str, ...]
    """The folders that were left out, where a program that is not watched may have looked."""


def still_hold(states: Mapping[str, str], files: ProgramFiles) -> bool:
    try:
        return all(_state(name, files) == state for name, state in states.items())
    except OSError:
        return False


def unwatched_inputs(program: Program) -> dict[str, str]:
    """Return, before an attempt, the state of what it is handed and may read unseen."""
    words = (*program.command, *program.args, *program.variables.values())
    paths = (part for word in words for part in re.split(r"[\s=:;'\"]+", word))
    states = {
        f"host-read {path}": _host_state("read", path)
        for path in paths
        if path.startswith("/") and os.path.isfile(path)
    }
    writable = (str(mount.host) for mount in program.mounts if mount.writable)
    return states | {f"host-tree {path}": _host_state("tree", path) for path in writable}


def find_dependencies(
    attempt: AttemptFolder, ending: Record, log: str, unwatched: Mapping[str, str], *, on_host: bool
) -> Dependencies:
    """Read what the probe traced and what the copy shows. A container's files are its image's."""
    files, layout = attempt.files, attempt.layout
    trace = _Trace(attempt, on_host=on_host)
    watched = trace.saw_every_process(str(ending.get("pid")))
    stopped = ending["how"] == "incomplete"
    touched = [*trace.inside, *_read_unseen(attempt, trace, watched=watched, stopped=stopped)]
    touched += [("read", files.script)] if files.script else []
    # A program that is not watched leaves no trace of a failed lookup, except in what it says.
    said = [*trace.spawned, *attempt.program.command, *attempt.program.args]
    said += [log[-4000:]] if ending.get("status") else []
    kind = "stat" if attempt.shows_reads else "read"
    named = [
        (kind, os.path.join(files.cwd, word.removeprefix(f"{attempt.root}/files")))
        for word in dict.fromkeys(_PATH_LIKE.findall(" ".join(said)))
        if not word.startswith("/") or word.startswith(f"{attempt.root}/files/")
    ]
    lacking = [
        access
        for access in (*touched, *named)
        if not trace.mount_of(access[1]) and layout.lacks(*access)
    ]
    states = {
        f"{kind} {files.name_of(path)}": files.files.state(kind, path)
        for kind, path in ([] if lacking else touched)
    }
    states |= trace.outside
    if not watched:
        states |= {k: x for k, x in unwatched.items() if on_host or k.startswith("host-tree")}
    if ending.get("status"):
        states["limits "] = _limits()
    left_out = (
        os.path.relpath(path, files.cwd)
        for path, node in ({} if watched else layout.nodes).items()
        if node.kind == "folder"
        and files.name_of(path) != path
        and not trace.mount_of(path)
        and layout.lacks("list", path)
    )
    return Dependencies(states, lacking, tuple(sorted(left_out)[:5]))


class _Trace:
    """The probe's trace, with each path taken from the program's view to the user's."""

    def __init__(self, attempt: AttemptFolder, *, on_host: bool) -> None:
        self.inside: dict[Access, None] = {}
        self.outside: dict[str, str] = {}
        self.overwritten: set[str] = set()
        """The paths that were truncated before anything read them."""
        self.spawned: list[str] = []
        self._pythons: list[str] = []
        self._made: list[str] = []
        self._on_host = on_host
        self._scratch = str(attempt.folder.parent)
        self._copy = f"{attempt.root}/files"
        self._mounts = [
            (os.path.join(attempt.files.cwd, mount.target), mount)
            for mount in attempt.program.mounts
        ]
        for line in (attempt.folder / "accesses").read_text().splitlines(keepends=True):
            if line.endswith("\n"):  # else a full disk cut it short
                self._take(*ast.literal_eval(line))

    def saw_every_process(self, first_pid: str) -> bool:
        """Tell whether every process was a Python that the probe traced."""
        all_python = all(map(_PYTHON.match, self.spawned))
        return first_pid in self._pythons and all_python and len(self._pythons) > len(self.spawned)

    def mount_of(self, path: str) -> tuple[str, bool] | None:
        """Return the host's path for one that lies in a mount, and whether that is writable."""
        path = os.path.normpath(path)
        for point, mount in self._mounts:
            if f"{path}/".startswith(f"{point}/"):
                return f"{mount.host}{path[len(point) :]}", mount.writable
        return None

    def _take(self, kind: str, text: str, found: str) -> None:
        if kind in ("python", "spawn"):
            (self._pythons if kind == "python" else self.spawned).append(text)
            return
        if "/__pycache__" in text:
            return
        path, is_inside = text.removeprefix(self._copy), text.startswith(f"{self._copy}/")
        if mounted := self.mount_of(path):
            # A read-only mount is part of the attempt's key.
            if mounted[1]:
                self._take_outside(kind, mounted[0], found)
        elif is_inside:
            if kind == "write" and ("read", path) not in self.inside:
                self.overwritten.add(os.path.normpath(path))
            if kind in ("write", "make"):
                self.inside["stat", os.path.dirname(path)] = None
            if kind != "write" and os.path.normpath(path) not in self.overwritten:
                self.inside["stat" if kind == "make" else kind, path] = None
        elif self._on_host and not f"{path}/".startswith(f"{self._scratch}/"):
            self._take_outside(kind, path, found)

    def _take_outside(self, kind: str, path: str, found: str) -> None:
        # What the program made itself is no input of its own.
        if any(f"{path}/".startswith(f"{made}/") for made in self._made):
            return
        if kind == "write" or (kind == "make" and found == "absent"):
            self._made.append(path)
        if kind == "write":
            kind, path, found = "stat", os.path.dirname(path), ""
        kind = "stat" if kind == "make" else kind
        state = found if found and kind != "module" else _host_state(kind, path)
        self.outside.setdefault(f"host-{kind} {path}", state)


def _read_unseen(
    attempt: AttemptFolder, trace: _Trace, *, watched: bool, stopped: bool
) -> Iterator[Access]:
    """Yield what the times of last access show was read, whether by Python or by native code."""
    layout, shows_reads = attempt.layout, attempt.shows_reads
    imported_from = {os.path.dirname(path) for kind, path in trace.inside if kind == "module"}
    imported_from = {layout.files.route(path).end or path for path in imported_from}
    for number, path in enumerate(layout.placeholders):
        was_read = (attempt.folder / "placeholders" / str(number)).stat().st_atime
        if was_read and (path not in trace.overwritten or stopped):
            yield "read", path
        elif not watched:
            yield "stat", path
    for path, node in layout.nodes.items():
        if path in trace.overwritten or trace.mount_of(path):
            continue
        try:
            was_read = bool(os.lstat(f"{attempt.folder}/files{path}").st_atime)
        except OSError:
            was_read = True  # it was moved, and may have been read since
        if node.kind == "folder":
            is_known = path in layout.listed and not (watched and shows_reads)
            if is_known or (was_read and path not in imported_from):
                yield "list", path
        elif (was_read or not shows_reads) and (node.kind == "link" or path in layout.filled):
            yield "read" if node.kind == "file" else "link", path


def _state(dependency: str, files: ProgramFiles) -> str:
    kind, _, name = dependency.partition(" ")
    if kind == "limits":
        return _limits()
    if kind.startswith("host-"):
        return _host_state(kind.removeprefix("host-"), name)
    return files.files.state(kind, files.path_of(name))


def _host_state(kind: str, path: str) -> str:
    """Describe a file outside the copy, as the probe did when the program came to it."""
    if kind == "tree":
        return digest(tree_listing(Path(path)))
    if kind == "module":
        return " ".join(f"*{x}" for x in ("", ".py", ".pyc") if os.path.exists(path + x))
    return signature(kind, path)


def _limits() -> str:
    """Digest the limits that a program inherits, any of which may be why it failed."""
    return digest([resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))[0] for name in _LIMITS])
