"""Start the command in a process of its own, without paying for its imports each time.

It is forked from a server that has imported every command. So it has real streams and real signals,
which a call in the tests' own process would lack.
"""

import json
import multiprocessing
import os
import sys
from dataclasses import dataclass
from functools import cache, cached_property
from multiprocessing import forkserver
from pathlib import Path
from tempfile import NamedTemporaryFile
from unittest.mock import patch

from repromatrix import cli

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(["rigs.warm_up"])
_VARIABLES = dict(os.environ)


@cache
def _start_server():
    """Start it with no test's variables. It looks for `rigs` only on PYTHONPATH."""
    path = [str(Path(__file__).parents[1]), *filter(None, [_VARIABLES.get("PYTHONPATH")])]
    with patch.dict(os.environ, _VARIABLES, clear=True, PYTHONPATH=os.pathsep.join(path)):
        forkserver.ensure_running()


def _read_at_start():
    prefixes = ("LD_", "PYTHON", "LC_", "LANG", "TZ", "TMPDIR")
    return {name: value for name, value in os.environ.items() if name.startswith(prefixes)}


_SERVERS_VARIABLES = _read_at_start()


def can_fork():
    """Tell whether no test has changed a variable that a process reads only as it starts."""
    return _read_at_start() == _SERVERS_VARIABLES


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    @cached_property
    def document(self):
        return json.loads(self.stdout)


class Forked:
    """`repromatrix WORDS`, with the present variables. Its process first calls `prepare`."""

    def __init__(self, words, folder=".", prepare=None):
        self._streams = [NamedTemporaryFile("w+", encoding="utf-8") for _ in range(2)]  # noqa: SIM115
        files = [stream.name for stream in self._streams]
        arguments = (list(map(str, words)), os.path.abspath(folder), dict(os.environ), files)
        _start_server()
        self.process = _SERVER.Process(target=_main, args=(*arguments, prepare))
        self.process.start()

    def finish(self, seconds=120):
        self.process.join(seconds)
        code = self.process.exitcode
        if code is None:
            self.process.kill()
        with self._streams[0] as stdout, self._streams[1] as stderr:
            done = Finished(code, stdout.read(), stderr.read())
        assert code is not None, f"still running after {seconds} s\n{done.output}"
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return done


def _main(words, folder, variables, files, prepare):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for descriptor, file in enumerate(files, start=1):
        os.dup2(os.open(file, os.O_WRONLY), descriptor)
    sys.argv = ["repromatrix", *words]
    if prepare:
        prepare()
    cli.main()
