"""Keep a process and all that it starts from changing anything outside a few folders.

Landlock guards the files' names and contents. A seccomp filter guards what Landlock does not, or
only on new kernels: sockets, signals, other kinds of IPC, and the files' modes, owners and times.
Neither needs privileges or a namespace, so both work inside a container too.
"""

from __future__ import annotations

import errno
import glob
import os
import struct
from typing import Iterable, Sequence, Tuple

from . import seccomp
from .seccomp import call_libc

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _MAKE_OR_REMOVE, _MAKE_DEVICE, _REFER, _TRUNCATE = 2, 0x1FF0, 0x840, 1 << 13, 1 << 14
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/nvidia*", "/dev/dxg")
_O_PATH, _CAP_DAC_OVERRIDE = 0o10000000, 1 << 1

_MORE_NUMBERS = {
    "x86_64": "ioctl=16 shmget=29 shmat=30 shmctl=31 socket=41 accept=43 socketpair=53 kill=62 "
    "semget=64 semop=65 semctl=66 msgget=68 msgsnd=69 msgrcv=70 msgctl=71 fcntl=72 "
    "rt_sigqueueinfo=129 setpriority=141 lremovexattr=198 fremovexattr=199 tkill=200 "
    "semtimedop=220 tgkill=234 mq_open=240 mq_unlink=241 add_key=248 request_key=249 keyctl=250 "
    "futimesat=261 accept4=288 rt_tgsigqueueinfo=297 prlimit64=302 pidfd_send_signal=424",
    "aarch64": "lremovexattr=15 fremovexattr=16 fcntl=25 ioctl=29 kill=129 tkill=130 tgkill=131 "
    "rt_sigqueueinfo=138 setpriority=140 mq_open=180 mq_unlink=181 msgget=186 msgctl=187 "
    "msgrcv=188 msgsnd=189 semget=190 semctl=191 semtimedop=192 semop=193 shmget=194 shmctl=195 "
    "shmat=196 socket=198 socketpair=199 accept=202 add_key=217 request_key=218 keyctl=219 "
    "rt_tgsigqueueinfo=240 accept4=242 prlimit64=261 pidfd_send_signal=424",
}
_FIRST_UNKNOWN_CALL = 463
_REFUSED = (
    "connect accept accept4 truncate tkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal "
    "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open "
    "mq_unlink add_key request_key keyctl"
)
# These succeed and do nothing, since copying a file calls them, and few programs look afterwards.
_IGNORED = (
    "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat "
    "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr setpriority"
)
_UNIX, _STREAM, _SEQPACKET, _F_SETOWN, _F_SETOWN_EX = 1, 1, 5, 8, 15
# TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX and FIOCLEX; and the families of GPU drivers.
_IOCTLS, _GPU_IOCTLS = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451), (0, 0x4600, 0x4700)

_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _FAIL, _ALL_BITS = 0x7FFF0000, 0x00050000, 0xFFFFFFFF
_Step = Tuple[int, int, int, int]


def why_impossible() -> str | None:
    """Say why this host cannot confine a process, if it cannot."""
    if os.uname().sysname != "Linux" or not seccomp.ARCH:
        return "that needs Linux on x86-64 or ARM64"
    child = os.fork()
    if not child:
        try:
            confine([])
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1]:
        return "that needs seccomp and Landlock (Linux 5.13), and one is absent or turned off here"
    return None


def confine(folders: Iterable[str]) -> None:
    """Confine this process, which must have one thread and lead its own session."""
    import ctypes

    seccomp.give_up_privileges()
    _restrict_files(folders)
    # Root stays able to read what it could, and loses every other power.
    kept = _CAP_DAC_OVERRIDE if _capabilities() & _CAP_DAC_OVERRIDE else 0
    call_libc("capset", struct.pack("Ii", 0x20080522, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *x) for x in _filter()))
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(code))
    call_libc("syscall", seccomp.NUMBERS["seccomp"], 1, 0, program)


def _capabilities() -> int:
    with open("/proc/self/status") as file:
        return next(int(line.split()[1], 16) for line in file if line.startswith("CapEff:"))


def _restrict_files(folders: Iterable[str]) -> None:
    version = call_libc("syscall", _CREATE_RULESET, None, 0, 1)
    of_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    guarded = of_files | _MAKE_OR_REMOVE | (_REFER if version >= 2 else 0)
    ruleset = call_libc("syscall", _CREATE_RULESET, struct.pack("Q", guarded), 8, 0)
    allowed = dict.fromkeys(folders, guarded & ~_MAKE_DEVICE)
    allowed.update((path, of_files) for pattern in _DEVICES for path in glob.glob(pattern))
    for path, rights in allowed.items():
        descriptor = os.open(path, _O_PATH)
        call_libc("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    call_libc("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _filter() -> list[_Step]:
    pid, refuse, absent = os.getpid(), _returns(_FAIL | errno.EPERM), _returns(_FAIL | errno.ENOSYS)
    allow = _returns(_ALLOW)
    # CUDA wants such a socket, which reaches nothing unless it is connected.
    unconnected = _if_argument(0, [_UNIX], _if_argument(1, [_STREAM, _SEQPACKET], allow, 0xF))
    empties = os.O_RDONLY | os.O_TRUNC  # which Landlock sees only from Linux 6.2
    rules = {
        **dict.fromkeys(_REFUSED.split(), refuse),
        **dict.fromkeys(_IGNORED.split(), _returns(_FAIL)),
        **dict.fromkeys(("io_uring_setup", "openat2"), absent),
        **dict.fromkeys(("socket", "socketpair"), unconnected + refuse),
        "kill": _if_argument(0, [0, pid, -pid & _ALL_BITS], allow) + refuse,
        "tgkill": _if_argument(0, [pid], allow) + refuse,
        "prlimit64": _if_argument(0, [0, pid], allow) + refuse,
        "fcntl": _if_argument(1, [_F_SETOWN, _F_SETOWN_EX], refuse) + allow,
        "open": _if_argument(1, [empties], refuse, os.O_ACCMODE | os.O_TRUNC) + allow,
        "openat": _if_argument(2, [empties], refuse, os.O_ACCMODE | os.O_TRUNC) + allow,
        "ioctl": [
            *_if_argument(1, _IOCTLS, allow),
            *_if_argument(1, _GPU_IOCTLS, allow, 0xFF00),
            *_returns(_FAIL | errno.ENOTTY),
        ],
    }
    pairs = (each.split("=") for each in _MORE_NUMBERS[os.uname().machine].split())
    numbers = {**seccomp.NUMBERS, **{name: int(number) for name, number in pairs}}
    steps = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 1, 0, seccomp.ARCH), *absent]
    steps += [(_LOAD, 0, 0, 0), (_JUMP_IF_AT_LEAST, 0, 1, _FIRST_UNKNOWN_CALL), *absent]
    for name, rule in rules.items():
        if name in numbers:
            steps += [(_JUMP_IF_EQUAL, 0, len(rule), numbers[name]), *rule]
    return steps + allow


def _returns(answer: int) -> list[_Step]:
    return [(_RETURN, 0, 0, answer)]


def _if_argument(
    position: int, values: Sequence[int], then: list[_Step], mask: int = _ALL_BITS
) -> list[_Step]:
    """Take some steps if a call's argument has one of these values, and else skip them."""
    steps = [(_LOAD, 0, 0, 16 + 8 * position), (_AND, 0, 0, mask)]
    for left, value in zip(range(len(values) - 1, -1, -1), values):
        steps.append((_JUMP_IF_EQUAL, left, 0 if left else len(then), value))
    return steps + then
