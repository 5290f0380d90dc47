"""Have the kernel refuse system calls to a command, as gVisor or an old Linux does."""

import ctypes
import errno
import os
import struct
from functools import partial

from repromatrix.guest.seccomp import NUMBERS, give_up_privileges
from repromatrix.results import Run
from rigs.forked import Forked

LISTENER = NUMBERS["seccomp"]
NAMESPACES = {"x86_64": 272, "aarch64": 97}[os.uname().machine]


def refuse(*numbers):
    """Make these system calls not exist, for this process and all that it starts."""
    steps = [(0x20, 0, 0, 0)]
    for number in numbers:
        steps += [(0x15, 0, 1, number), (0x06, 0, 0, 0x50000 | errno.ENOSYS)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    give_up_privileges()
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    assert ctypes.CDLL(None).prctl(22, ctypes.c_ulong(2), program) == 0


def refusing(*numbers):
    """Return a `preexec_fn` after which these system calls do not exist."""
    return partial(refuse, *numbers)


def run_refusing(user, *numbers, backend="venv"):
    """Return the results of `repromatrix run` on a kernel that lacks these system calls."""
    words = ("run", f"--backend={backend}", "--json")
    done = Forked(words, user.folder, refusing(*numbers)).finish(seconds=None)
    assert done.stdout, done.stderr
    return Run.model_validate(done.document).results
