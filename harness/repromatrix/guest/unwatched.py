"""Prepare an attempt on a host whose kernel refuses to let us watch it.

Nothing can then be fetched on demand, so the repro's folders are copied whole. Where Landlock can
keep the program from writing there, links stand for all else. Otherwise all else is absent.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import struct
from typing import Any, Iterator

from .accesses import is_below
from .lazy_copy import ENTERED, TREE, WHOLE, LazyCopy, Refused
from .seccomp import ARCH, O_PATH, give_up_privileges, system_call

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE, _MAKE_AND_REMOVE, _MOVE, _TRUNCATE = 0x2, 0x1FF0, 0x2000, 0x4000
_MOST_BYTES = 1 << 30


def prepare(root: str, order: dict[str, Any], copy: LazyCopy) -> int | None:
    """Complete the copy. Return the Landlock rules to start the program under, if there are any."""
    version = _landlock_version() if order["on_host"] else 0
    for folder in order["folders"]:
        with contextlib.suppress(*([Refused] if version else [])):
            copy.need(copy.root + folder, TREE)
        with contextlib.suppress(Refused):
            copy.need(f"{copy.root}{folder}/.git", TREE)
    read_only = [x for x in order["mounts"] if order["on_host"] and not x["writable"]]
    if not version:
        for mount in read_only:
            _copy_mount(mount["host"], mount["point"])
        return None
    _link_the_rest(copy)
    links = filter(os.path.islink, (x for x in copy.levels if _is_in(x, copy.root, order)))
    protected = {"/" + folder.split("/")[1] for folder in order["folders"]}
    protected |= {mount["seen_at"] for mount in read_only}
    protected |= {x for x in map(os.path.realpath, links) if not is_below(x, "/dev")}
    writable = [x["seen_at"] for x in order["mounts"] if x["writable"]]
    return _rules(version, [root, *order["covered"], *writable, *_all_but("", protected)])


def restrict(rules: int) -> None:
    give_up_privileges()
    system_call(_RESTRICT_SELF, rules, 0)


def _is_in(path: str, root: str, order: dict[str, Any]) -> bool:
    return any(is_below(path, root + folder) for folder in order["folders"])


def _landlock_version() -> int:
    """Return Landlock's version, or 0. The first is of no use, since it forbids moving files."""
    with contextlib.suppress(OSError, ImportError):
        if ARCH and os.uname().sysname == "Linux":
            version = system_call(_CREATE_RULESET, 0, 0, 1)
            return version if version > 1 else 0
    return 0


def _link_the_rest(copy: LazyCopy) -> None:
    for path, level in copy.levels.items():
        if level == WHOLE or (level == ENTERED and os.path.isdir(path)):
            continue
        with contextlib.suppress(OSError):  # a folder that holds a mount point stays
            if os.path.lexists(path):
                (os.rmdir if os.path.isdir(path) else os.unlink)(path)
            os.symlink(path[len(copy.root) :], path)


def _all_but(folder: str, protected: set[str]) -> Iterator[str]:
    """Yield the paths that cover all but the protected ones, since Landlock can only allow."""
    if folder in protected or os.path.islink(folder):
        return
    if not any(is_below(path, folder) for path in protected):
        yield folder
        return
    with contextlib.suppress(OSError):
        for name in os.listdir(folder or "/"):
            yield from _all_but(f"{folder}/{name}", protected)


def _rules(version: int, writable: list[str]) -> int:
    on_files = _WRITE | (_TRUNCATE if version > 2 else 0)
    on_folders = on_files | _MAKE_AND_REMOVE | _MOVE
    rules = system_call(_CREATE_RULESET, struct.pack("Q", on_folders), 8, 0)
    for path in writable:
        with contextlib.suppress(OSError):
            handle = os.open(path, O_PATH)
            rule = struct.pack("=Qi", on_folders if os.path.isdir(path) else on_files, handle)
            system_call(_ADD_RULE, rules, 1, rule, 0)
            os.close(handle)
    return rules


def _copy_mount(host: str, point: str) -> None:
    walk = os.walk(host, followlinks=True)
    files = [host, *(os.path.join(parent, name) for parent, _, names in walk for name in names)]
    size = sum(os.path.getsize(path) for path in files if os.path.isfile(path))
    if size > _MOST_BYTES or not os.path.islink(point) or point == host:
        raise Refused(
            f"this host cannot keep a program from writing in {host}, nor give it a copy; "
            "use a container, or allow writing with `:rw`"
        )
    os.unlink(point)
    if os.path.isdir(host):
        shutil.copytree(host, point, ignore_dangling_symlinks=True)
    else:
        shutil.copy2(host, point)
