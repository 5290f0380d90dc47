"""Append to `accesses` each file that a Python process opens, lists or looks for.

A line is written at once, so that a crash loses nothing. The probe loads this, and calls `start`.
"""

from __future__ import annotations

import os
import posix
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

ROOT = os.environ.get("REPROMATRIX_ATTEMPT", "")
COPY = f"{ROOT}/files/"
# The lock stands for the environment, and the system's own files differ between a cluster's nodes.
SYSTEM = "/proc /sys /dev /etc /run /var/run /bin /sbin /lib /lib64 /usr/bin /usr/lib /usr/share"
IGNORED = tuple(f"{path}/" for path in (ROOT, sys.prefix, sys.base_prefix, *SYSTEM.split()))
# The program may replace what is in `os`, and must not see these calls.
real_stat, real_open, write, close = posix.stat, posix.open, posix.write, posix.close
getcwd, fsdecode = posix.getcwd, os.fsdecode
seen: set[tuple[str, str]] = set()


def append(kind: str, text: str, signature: str = "") -> None:
    file = real_open(f"{ROOT}/accesses", os.O_WRONLY | os.O_APPEND)
    try:
        write(file, f"{(kind, text, signature)!a}\n".encode())
    finally:
        close(file)


def signature(kind: str, path: str) -> str:
    """Describe a file outside the attempt's copy, as far as this kind of access can tell."""
    try:
        status = real_stat(path)
    except OSError:
        return "absent"
    if stat.S_ISDIR(status.st_mode):
        return f"folder {status.st_mtime_ns}" if kind == "list" else "folder"
    return f"file {status.st_size} {status.st_mtime_ns}"


def note(kind: str, given: Any) -> None:
    if isinstance(given, int):
        return
    path = fsdecode("." if given is None else given)
    if not path.startswith("/"):
        path = f"{getcwd()}/{path}"
    if (kind, path) not in seen and (path.startswith(COPY) or not f"{path}/".startswith(IGNORED)):
        seen.add((kind, path))
        append(kind, path, signature(kind, path))


def on_open(path: Any, mode: Any, flags: int) -> None:
    if flags & os.O_TRUNC and not flags & os.O_EXCL:
        note("write", path)
    else:
        note("stat" if flags & (os.O_WRONLY | os.O_EXCL) else "read", path)


def on_list(path: Any) -> None:
    # An import lists its folders, but depends only on the names that it looks for.
    if sys._getframe(2).f_code.co_name != "_fill_cache":
        note("list", path)


def on_change(*args: Any) -> None:
    for path in args[:2]:
        note("stat", path)


def on_spawn(program: Any, argv: Any = (), *rest: Any) -> None:
    words = [fsdecode(word) for word in ([argv] if isinstance(argv, (str, bytes)) else argv)]
    append("spawn", " ".join([fsdecode(program), *words]))
    for word in words[1:]:
        if word.startswith("/"):
            note("read", word)


HANDLERS: dict[str, Callable[..., None]] = {
    "open": on_open,
    "cpython.run_file": lambda path: note("read", path),
    "ctypes.dlopen": lambda path: note("read", path) if "/" in fsdecode(path or "") else None,
    "sqlite3.connect": lambda path: note("read", path),
    "os.listdir": on_list,
    "os.scandir": on_list,
    "os.mkdir": lambda path, *rest: note("make", path),
    "os.chdir": on_change,
    "os.remove": on_change,
    "os.rename": on_change,
    "os.rmdir": lambda path, *rest: note("list", path),
    "os.exec": on_spawn,
    "os.system": on_spawn,
    "subprocess.Popen": on_spawn,
}


class Noting:
    """Stands in for a function of `os` that raises no audit event, and equals it in every test."""

    def __init__(self, function: Any) -> None:
        self.__wrapped__ = function
        self.__module__ = "os"

    def __call__(self, *args: Any, **options: Any) -> Any:
        try:  # noqa: SIM105
            note("stat", args[0] if args else options["path"])
        except Exception:
            pass  # the real function is the one to complain
        return self.__wrapped__(*args, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> str:
        return str(self.__wrapped__.__name__)


def start(before_import: Callable[[str], None]) -> None:
    """Watch what the audit events of `HANDLERS` do not show: lookups of files and of modules."""
    finder = sys.modules["_frozen_importlib_external"].FileFinder
    real_find_spec = finder.find_spec

    def find_spec(self: Any, fullname: str, target: Any = None) -> Any:
        spec = real_find_spec(self, fullname, target)
        try:
            before_import(fullname)
            note("module", f"{self.path}/{fullname.rpartition('.')[2]}")
            if spec and spec.origin:
                note("read", spec.origin)
            elif spec:
                note("stat", f"{spec.submodule_search_locations[0]}/__init__.py")
        except Exception:
            pass  # watching must never break the repro
        return spec

    if hasattr(sys, "addaudithook"):
        append("python", str(os.getpid()))
    finder.find_spec = find_spec
    for name in ("stat", "lstat", "access"):
        setattr(os, name, Noting(getattr(os, name)))
