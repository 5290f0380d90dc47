"""Prepare an attempt on a host whose kernel refuses to let us watch it.

Nothing can then be fetched on demand, so the repro's folders are copied whole. Where we may have a
mount namespace, all else is mounted in the copy, read-only. Otherwise all else is absent.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from typing import Any

from .lazy_copy import ENTERED, TREE, WHOLE, LazyCopy, Refused
from .seccomp import call_libc

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _ONE_WAY = 0x1, 0x20, 0x1000, 0x4000, 0x80000
_NO_SUID_DEV_OR_EXEC = 0xE
_MOST_BYTES = 1 << 30


def prepare(root: str, order: dict[str, Any], copy: LazyCopy) -> bool:
    """Complete the copy and protect the mounts. Tell whether all the user's files are there."""
    may_mount = order["on_host"] and _may_have_namespace()
    for folder in order["folders"]:
        try:
            copy.need(copy.root + folder, TREE)
        except Refused:
            if not may_mount:
                raise
        with contextlib.suppress(Refused):
            copy.need(f"{copy.root}{folder}/.git", TREE)
    read_only = [x for x in order["mounts"] if order["on_host"] and not x["writable"]]
    if not may_mount:
        for mount in read_only:
            _copy_mount(mount["host"], mount["point"])
        return False
    _enter_namespace()
    # As mounts of their own, these stay writable wherever they lie.
    writable = {root, order["prefix"], *(x["host"] for x in order["mounts"] if x["writable"])}
    if read_only:
        for path in writable:
            _mount(path, path, _BIND | _RECURSIVE)
    for path in {mount["host"] for mount in read_only} - writable:
        _mount(path, path, _BIND | _RECURSIVE)
        _make_read_only(path)
    for path, level in copy.levels.items():
        if level != WHOLE and not (level == ENTERED and os.path.isdir(path)):
            _show(path[len(copy.root) :], path, copy.root)
    return True


def _show(real: str, path: str, root: str) -> None:
    """Put the user's own file or folder at its place in the copy."""
    try:
        if real in ("/dev", "/proc", "/sys"):
            os.symlink(real, path)
        elif os.path.islink(real):
            target = os.readlink(real)
            os.symlink(root + target if target.startswith("/") else target, path)
        elif os.path.isdir(real):
            os.makedirs(path, exist_ok=True)
        else:
            open(path, "ab").close()
        if not os.path.islink(path):
            _mount(real, path, _BIND | _RECURSIVE)
    except OSError:
        return  # it has gone meanwhile, or is not ours to look at
    if not os.path.islink(path):
        _make_read_only(path)


def _may_have_namespace() -> bool:
    """Try it on a child, since a process that gets only half way cannot go back."""
    child = os.fork()
    if not child:
        try:
            _enter_namespace()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def _enter_namespace() -> None:
    user, group = os.geteuid(), os.getegid()
    try:
        call_libc("unshare", _NEW_MOUNTS)
    except PermissionError:
        call_libc("unshare", _NEW_MOUNTS | _NEW_USERS)
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    _mount("", "/", _RECURSIVE | _ONE_WAY)  # so that no mount of ours reaches the host


def _make_read_only(path: str) -> None:
    # An ordinary user may not drop the restrictions that a mount came with.
    kept = os.statvfs(path).f_flag & _NO_SUID_DEV_OR_EXEC
    _mount("", path, _REMOUNT | _BIND | _READ_ONLY | kept)


def _mount(source: str, target: str, flags: int) -> None:
    call_libc("mount", os.fsencode(source), os.fsencode(target), None, flags, None)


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
