"""Have Linux stop a process tree at each system call that names a file, until we answer."""

from __future__ import annotations

import _socket
import contextlib
import errno
import fcntl
import os
import struct
from typing import Any, Callable, NamedTuple

_COMMON = "io_uring_setup=425 openat2=437 faccessat2=439 fchmodat2=452"
# Each processor's audit code, and the numbers of its system calls.
_MACHINES = {
    "x86_64": (
        0xC000003E,
        "open=2 stat=4 lstat=6 access=21 connect=42 execve=59 truncate=76 chdir=80 rename=82 "
        "mkdir=83 rmdir=84 creat=85 link=86 unlink=87 symlink=88 readlink=89 chmod=90 fchmod=91 "
        "chown=92 fchown=93 lchown=94 utime=132 mknod=133 statfs=137 pivot_root=155 chroot=161 "
        "setxattr=188 lsetxattr=189 fsetxattr=190 getxattr=191 listxattr=194 removexattr=197 "
        "utimes=235 openat=257 mkdirat=258 mknodat=259 fchownat=260 newfstatat=262 unlinkat=263 "
        "renameat=264 linkat=265 symlinkat=266 readlinkat=267 fchmodat=268 faccessat=269 "
        "utimensat=280 renameat2=316 seccomp=317 execveat=322 statx=332",
    ),
    "aarch64": (
        0xC00000B7,
        "setxattr=5 lsetxattr=6 fsetxattr=7 getxattr=8 listxattr=11 removexattr=14 mknodat=33 "
        "mkdirat=34 unlinkat=35 symlinkat=36 linkat=37 renameat=38 pivot_root=41 statfs=43 "
        "truncate=45 faccessat=48 chdir=49 chroot=51 fchmod=52 fchmodat=53 fchownat=54 fchown=55 "
        "openat=56 readlinkat=78 newfstatat=79 utimensat=88 connect=203 execve=221 renameat2=276 "
        "seccomp=277 execveat=281 statx=291",
    ),
}
ARCH, _TABLE = _MACHINES.get(os.uname().machine, (0, ""))
NUMBERS = {x.split("=")[0]: int(x.split("=")[1]) for x in f"{_TABLE} {_COMMON}".split()}
_NAMES = {number: name for name, number in NUMBERS.items()}

_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_NEW_LISTENER, _IGNORE_SIGNALS_ONCE_RECEIVED = 1 << 3, 1 << 5
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_CONTINUE = _WAKE_ON_SAME_CORE = 1
_NOTIFICATION, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_PR_SET_NO_NEW_PRIVS, _AT_EMPTY_PATH = 38, 0x1000
_UNWATCHED_FOLDER = 0x7FFF0001  # as in probe.py


class Call(NamedTuple):
    pid: int
    name: str | None
    """None for a program that is built for another processor, whose numbers we do not know."""
    args: tuple[int, ...]

    def read(self, address: int, size: int) -> bytes:
        """Read the caller's memory."""
        # A file that was opened before an exec, or for an earlier owner of the id, reads as empty.
        data = os.pread(_memories[self.pid], size, address) if self.pid in _memories else b""
        if not data:
            forget_memories()
            _memories[self.pid] = os.open(f"/proc/{self.pid}/mem", os.O_RDONLY)
            data = os.pread(_memories[self.pid], size, address)
        return data


_memories: dict[int, int] = {}
"""The last caller's memory, kept open since opening it takes longer than all the rest."""


def forget_memories() -> None:
    while _memories:
        os.close(_memories.popitem()[1])


def call_libc(name: str, *args: int | bytes | None) -> int:
    """Call a function of the C library, and raise its error."""
    import ctypes

    values = (ctypes.c_long(x) if isinstance(x, int) else x for x in args)
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def give_up_privileges() -> None:
    """Promise not to gain privileges, which lets an ordinary user restrict their own processes."""
    call_libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def _filter() -> bytes:
    # io_uring opens files with no system call. Its users fall back, as they do under Docker.
    answers = {"io_uring_setup": _FAIL | errno.ENOSYS, "seccomp": _ALLOW}
    steps = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 1, 0, ARCH), (_RETURN, 0, 0, _NOTIFY)]
    # Most calls are glibc's `fstat`, which names no file, or those that the probe has marked.
    steps += [(_LOAD, 0, 0, 0), (_JUMP_IF_EQUAL, 0, 5, NUMBERS["newfstatat"])]
    steps += [(_LOAD, 0, 0, 16), (_JUMP_IF_EQUAL, 2, 0, _UNWATCHED_FOLDER)]
    steps += [(_LOAD, 0, 0, 40), (_JUMP_IF_EQUAL, 0, 1, _AT_EMPTY_PATH)]
    steps += [(_RETURN, 0, 0, _ALLOW), (_LOAD, 0, 0, 0)]
    for name, number in NUMBERS.items():
        steps += [(_JUMP_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, answers.get(name, _NOTIFY))]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, (_RETURN, 0, 0, _ALLOW)])


class Channel:
    """Carries the listener from the child that installs the filter to its parent."""

    def __init__(self) -> None:
        self._parent, self._child = _socket.socketpair()

    def install(self) -> None:
        """Put this process and all that it starts under the filter, between fork and exec."""
        import ctypes

        give_up_privileges()
        code = ctypes.create_string_buffer(_filter())
        program = struct.pack("HP", len(code) // 8, ctypes.addressof(code))
        flags = _NEW_LISTENER | _IGNORE_SIGNALS_ONCE_RECEIVED
        try:
            listener = call_libc("syscall", NUMBERS["seccomp"], 1, flags, program)
        except OSError:  # the second flag is from Linux 5.19
            listener = call_libc("syscall", NUMBERS["seccomp"], 1, _NEW_LISTENER, program)
        rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))
        self._child.sendmsg([b"."], [rights])
        os.close(listener)

    def close_child(self) -> None:
        self._child.close()

    def listener(self) -> int:
        """Wait for the child's listener. Raise OSError if the child has ended without one."""
        rights: Any = self._parent.recvmsg(1, _socket.CMSG_SPACE(4))[1]
        if not rights:
            raise OSError("no listener")
        (listener,) = struct.unpack("i", rights[0][2][:4])
        with contextlib.suppress(OSError):  # from Linux 6.6; it makes each call much cheaper
            fcntl.ioctl(listener, _SET_FLAGS, _WAKE_ON_SAME_CORE)
        return int(listener)


def answer_next(listener: int, decide: Callable[[Call], int]) -> None:
    """Wait for a call, and make it fail with the error that `decide` returns, or go on if 0."""
    buffer = bytearray(_NOTIFICATION.size)
    fcntl.ioctl(listener, _RECEIVE, buffer)
    fields = _NOTIFICATION.unpack(buffer)
    error = decide(Call(fields[1], _NAMES[fields[3]] if fields[4] == ARCH else None, fields[6:]))
    fcntl.ioctl(listener, _SEND, _RESPONSE.pack(fields[0], 0, -error, 0 if error else _CONTINUE))


def is_allowed() -> bool:
    """Try it all on a child, since the kernel, a sandbox or an earlier listener may refuse."""
    if not ARCH or os.uname().sysname != "Linux":
        return False
    channel = Channel()
    child = os.fork()
    if not child:
        try:
            channel.install()
            os.stat("/")
        finally:
            os._exit(0)
    channel.close_child()
    try:
        listener = channel.listener()
        try:
            answer_next(listener, _read_path)
        finally:
            os.close(listener)
    except OSError:
        return False
    finally:
        os.waitpid(child, 0)
    return True


def _read_path(call: Call) -> int:
    call.read(call.args[0 if call.name == "stat" else 1], 1)
    return 0
