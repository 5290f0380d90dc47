"""Small programs made from a seed: each finds a word somehow, and fails somehow if it is `no`."""

import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


def holding(name):
    def put(case, word):
        case.write(name, word)

    return put


def defining(name):
    def put(case, word):
        case.write(name, f"WORD = {word!r}\n")

    return put


def existing(name, text=""):
    """The word is `no` while this file exists."""

    def put(case, word):
        case.write(name, text)
        if word == "ok":
            (case.app / name).unlink()

    return put


def empty_folder(case, word):
    (case.app / "out").mkdir(exist_ok=True)
    if word == "no":
        (case.app / "out").rmdir()


def linked(name, target, put_target):
    def put(case, word):
        put_target(case, word)
        case.link(name, target.format(case=case.folder))

    return put


def relinked(case, word):
    case.write("ok.txt", "ok")
    case.write("no.txt", "no")
    case.link("current", f"{word}.txt")


def shadowing(case, word):
    case.write("colorsys.py", "WORD = 'no'")
    if word == "ok":
        (case.app / "colorsys.py").unlink()


def output_of(command):
    return f"subprocess.run({command}, capture_output=True, text=True).stdout"


def program(name):
    """The word is `no` while this program is missing."""

    def put(case, word):
        case.write(name, "#!/bin/sh\nprintf ok\n")
        (case.app / name).chmod(0o755)
        if word == "no":
            (case.app / name).unlink()

    return put


def in_git(root, change):
    """Keep the word in the history of a repository, and in none of its files."""

    def put(case, word):
        def git(*words):
            who = ("-c", "user.name=test", "-c", "user.email=test@example.org")
            subprocess.run(
                ["git", *who, *words], cwd=case.app / root, check=True, capture_output=True
            )

        if not (case.app / root / ".git").exists():
            git("init")
        git("commit", "--allow-empty", "--message", word)
        git(*change(word))

    return put


def mounted(mode):
    def put(case, word):
        case.write("../volume/w", word)
        case.link("data", "../volume")  # how it is there by hand
        case.mounts = [f"{case.folder}/volume:data{mode}"]

    return put


def native_read(path):
    return f"os.read(libc.open(os.fsencode({path}), 0), 9).decode()"


def on_path(folder):
    line = f"'PATH=' + {folder} + ':$PATH; tool || printf no'"
    return output_of(f"{line}, shell=True")


FINDERS = {
    "open": ("open('word.txt').read()", holding("word.txt")),
    "computed name": ("open('txt.drow'[::-1]).read()", holding("word.txt")),
    "beside the file": ("(Path(__file__).parent / 'a/b/w').read_text()", holding("a/b/w")),
    "descriptor": ("os.read(os.open('w', os.O_RDONLY), 9).decode()", holding("w")),
    "hidden file": ("open('.env').read()", holding(".env")),
    "odd name": ("open('my data/é #1.txt').read()", holding("my data/é #1.txt")),
    "parent folder": ("open('../shared/w').read()", holding("../shared/w")),
    "absolute path": ("open(CASE + '/far/w').read()", holding("../far/w")),
    "glob": ("'no' if glob.glob('*.bad') else 'ok'", existing("x.bad")),
    "walk": ("'no' if any(f for _, _, f in os.walk('tree')) else 'ok'", existing("tree/a/b/x")),
    "exists": ("'no' if os.path.exists('flag') else 'ok'", existing("flag")),
    "exists above": ("'no' if Path('../up/flag').is_file() else 'ok'", existing("../up/flag")),
    "exists far": ("'no' if os.access(CASE + '/flag', os.F_OK) else 'ok'", existing("../flag")),
    "empty folder": ("'ok' if os.path.isdir('out') else 'no'", empty_folder),
    "link": ("open('w').read()", linked("w", "../real/w", holding("../real/w"))),
    "linked folder": ("open('d/w').read()", linked("d", "../real", holding("../real/w"))),
    "absolute link": ("open('d/w').read()", linked("d", "{case}/real", holding("../real/w"))),
    "moved link": ("open('current').read()", relinked),
    "copy": ("open(shutil.copy('w', tempfile.mkdtemp())).read()", holding("w")),
    "import": ("__import__('helper').WORD", defining("helper.py")),
    "computed import": ("importlib.import_module('pk' + 'g.m').WORD", defining("pkg/m.py")),
    "import above": (
        "(sys.path.append('../src'), __import__('far'))[1].WORD",
        defining("../src/far.py"),
    ),
    "absolute import": (
        "(sys.path.append(CASE + '/src'), __import__('far'))[1].WORD",
        defining("../src/far.py"),
    ),
    "optional import": (
        "'no' if importlib.util.find_spec('plugin') else 'ok'",
        existing("plugin.py"),
    ),
    "shadowed module": ("getattr(__import__('colorsys'), 'WORD', 'ok')", shadowing),
    "runpy": ("runpy.run_path('conf/c.py')['WORD']", defining("conf/c.py")),
    "cat": (output_of("['cat', 'w']"), holding("w")),
    "cat above": (output_of("['cat', '../shared/w']"), holding("../shared/w")),
    "shell glob": (output_of("'cat d/*.txt', shell=True"), holding("d/w.txt")),
    "shell test": (
        output_of("'test -e flag && printf no || printf ok', shell=True"),
        existing("flag"),
    ),
    "child python": (
        output_of("[sys.executable, '-c', 'import helper; print(end=helper.WORD)']"),
        defining("helper.py"),
    ),
    "native read": (native_read("'w'"), holding("w")),
    "native read above": (native_read("'../shared/w'"), holding("../shared/w")),
    "native read far": (native_read("CASE + '/far/w'"), holding("../far/w")),
    "native lookup": ("'ok' if libc.access(b'a/flag', 0) else 'no'", existing("a/flag")),
    "native lookup far": (
        "'ok' if libc.access(os.fsencode(CASE + '/flag'), 0) else 'no'",
        existing("../flag"),
    ),
    "shell far": (output_of("'cat ' + CASE + '/far/w', shell=True"), holding("../far/w")),
    "shell above": (output_of("'cd ../shared && cat *', shell=True"), holding("../shared/w")),
    "find": (
        "'no' if " + output_of("['find', '../t', '-type', 'f']") + " else 'ok'",
        existing("../t/a/x"),
    ),
    "missing program": (on_path("'bin'"), program("bin/tool")),
    "missing program above": (on_path("'../bin'"), program("../bin/tool")),
    "missing program far": (on_path("CASE + '/bin'"), program("../bin/tool")),
    "git log": (
        "subprocess.check_output('git log -1 --format=%s'.split(), text=True).strip()",
        in_git(".", lambda word: ["gc", "--quiet"]),
    ),
    "git tag above": (
        "subprocess.check_output(['git', 'describe', '--tags'], text=True).strip()",
        in_git("..", lambda word: ["tag", word]),
    ),
    "mount": ("open('data/w').read()", mounted("")),
    "writable mount": (native_read("'data/w'"), mounted(":rw")),
    "forked worker": (
        "multiprocessing.Pool(2).apply(Path('../shared/w').read_text)",
        holding("../shared/w"),
    ),
    "bare fork": (
        "'no' if os.waitpid(os.fork() or os._exit(os.path.exists('flag')), 0)[1] else 'ok'",
        existing("flag"),
    ),
    "renamed folder": (
        "(os.rename('../d', '../e'), open('../e/a/w').read(), os.rename('../e', '../d'))[1]",
        holding("../d/a/w"),
    ),
}
FINDERS_FOR = {
    "venv": list(FINDERS),
    # A container has none of the host's absolute paths.
    "docker": [x for x in FINDERS if "CASE" not in FINDERS[x][0]],
    # With no listener, nothing beside the program's folder can be changed.
    "refused": [x for x in FINDERS if x != "renamed folder"],
}
ENDINGS = {
    "raise": "if bad: raise KeyError('no')",
    "assert": "assert not bad",
    "chained": "if bad:\n  try: 1 / 0\n  except Exception as e: raise ValueError('no') from e",
    "own class": "class Mine(Exception): pass\nif bad: raise Mine('no')",
    "handled": "try: [0][bad]\nexcept IndexError: __import__('traceback').print_exc()",
    "exit code": "sys.exit(3 * bad)",
    "exit text": "sys.exit('no' if bad else None)",
    "hard exit": "os._exit(bad)",
    "signal": "if bad: os.kill(os.getpid(), 15)",
    "abort": "if bad: os.abort()",
    "own hook": "sys.excepthook = lambda *a: None\nif bad: raise KeyError('no')",
    "at exit": "__import__('atexit').register(lambda: bad and os._exit(4))",
    "asyncio": "import asyncio\nasync def go(): [0][bad]\nasyncio.run(go())",
    "misspelt": "if bad: os.getcwdd()",
    "group": "if bad: raise ExceptionGroup('no', [KeyError(1)])",
    "syntax": "exec('(' * bad)",
    "unittest": "import unittest\nclass T(unittest.TestCase):\n  def test(self): [0][bad]\n"
    "unittest.main()",
    "pool": "import multiprocessing as m\nwith m.Pool(1) as p: p.apply(int, ['x' if bad else '1'])",
}
LAUNCHERS = {
    "itself": None,
    "runpy": "import runpy; runpy.run_path('inner.py', run_name='__main__')",
    "exec": "import os, sys; os.execv(sys.executable, [sys.executable, 'inner.py'])",
    "child": "import subprocess as s, sys; sys.exit(s.call([sys.executable, 'inner.py']) != 0)",
    "checked child": "import subprocess as s, sys; s.check_call([sys.executable, '-m', 'inner'])",
    "ignored child": "import subprocess as s, sys; s.call([sys.executable, 'inner.py'])",
    "shell": "import os, sys; sys.exit(os.system(sys.executable + ' inner.py') != 0)",
}
# The exception that a person would name on reading the traceback, where there is one to read.
RAISES = {
    "raise": "KeyError", "assert": "AssertionError", "chained": "ValueError", "own class": "Mine",
    "own hook": "KeyError", "asyncio": "IndexError", "syntax": "SyntaxError",
    "unittest": "IndexError", "pool": "ValueError", "misspelt": "AttributeError",
    "group": "ExceptionGroup",
}  # fmt: skip
HEAD = """import ctypes, glob, importlib.util, multiprocessing, os, runpy, shutil
import subprocess, sys, tempfile
from pathlib import Path
import lib
CASE, libc = {case!r}, ctypes.CDLL(None)
bad = int(({finder}) == 'no')
"""


@dataclass(frozen=True)
class ByHand:
    passed: bool
    raised: str | None


class Case:
    def __init__(self, seed, parent, finders):
        self.mounts = []
        self.name = f"case{seed}"
        self.folder = Path(parent, self.name)
        self.app = self.folder / "app"
        draw = random.Random(seed)
        self.finder, self.ending = draw.choice(finders), draw.choice(list(ENDINGS))
        self.launcher = draw.choice(["itself"] * 3 + list(LAUNCHERS))
        self.form = draw.choice(["script", "script", "command", "shell script"])
        self.change = draw.choice(["word", "word", "word", "program", "unrelated"])
        self.word = draw.choice(["ok", "no"])
        self.write("notes.txt", "first")
        self.write("go.sh", "python main.py\n")
        self._write_program()
        FINDERS[self.finder][1](self, self.word)

    def __repr__(self):
        parts = (self.form, self.launcher, self.finder, self.ending, f"edit {self.change}")
        return f"{self.name} ({', '.join(parts)})"

    @property
    def command(self):
        return ["sh", "go.sh"] if self.form == "shell script" else ["python", "main.py"]

    @property
    def repro(self):
        if self.form == "script":
            return {"script": str(self.app / "main.py"), "mounts": self.mounts}
        return {"project": str(self.app), "command": self.command, "mounts": self.mounts}

    def edit(self):
        if self.change == "word":
            self.word = "ok" if self.word == "no" else "no"
            FINDERS[self.finder][1](self, self.word)
        elif self.change == "program":
            self._write_program("bad = 1 - bad\n")
        else:
            self.write("notes.txt", "second")

    def by_hand(self, site):
        """Run the program in its own folder, with the packages in `site`."""
        variables = {
            "PATH": f"{os.path.dirname(sys.executable)}:/usr/bin:/bin",
            "PYTHONPATH": str(site),
            "PYTHONDONTWRITEBYTECODE": "1",
            "TMPDIR": str(site),
        }
        argv = [shutil.which(self.command[0], path=variables["PATH"]), *self.command[1:]]
        done = subprocess.run(argv, cwd=self.app, env=variables, capture_output=True, text=True)
        known = RAISES.get(self.ending)
        is_shown = known and re.search(rf"^[ |]*(\S+\.)?{known}\b", done.stderr, re.MULTILINE)
        return ByHand(done.returncode == 0, known if done.returncode and is_shown else None)

    def write(self, name, text):
        self.app.mkdir(parents=True, exist_ok=True)
        path = self.app / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def link(self, name, target):
        (self.app / name).unlink(missing_ok=True)
        (self.app / name).symlink_to(target)

    def _write_program(self, twist=""):
        head = HEAD.format(case=str(self.folder), finder=FINDERS[self.finder][0])
        launcher = LAUNCHERS[self.launcher]
        self.write("inner.py" if launcher else "main.py", head + twist + ENDINGS[self.ending])
        if launcher:
            self.write("main.py", launcher)
