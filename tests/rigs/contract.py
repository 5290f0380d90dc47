"""A checkout in which every command has work to do, and a program that records what it saw."""

import fcntl
import re
import subprocess
import sys
from ast import literal_eval
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import typer
import yaml

from repromatrix import cli
from repromatrix.report.inject import END, START
from rigs.forked import Forked
from rigs.index import buildable_files

SECRET = "Zq7"
"""Every planted secret holds this."""
LONG_AGO = "2017-01-01"

RECORDER = """
import contextlib, fcntl, os, sys

folders = [path for path in sys.path if os.path.isdir(path)]
names = [name for path in folders for name in os.listdir(path)]
seen = {
    "python": "%d.%d" % sys.version_info[:2],
    "prefix": sys.prefix,
    "packages": dict(x[:-10].split("-") for x in names if x.endswith(".dist-info")),
    "variables": {k: v for k, v in os.environ.items() if k.startswith("SEEN_")},
    "seed": os.environ.get("REPROMATRIX_SEED"),
    "arguments": sys.argv[1:],
    "has_source": "upstream.py" in names,
}
# A candidate of `reduce` may not write there.
with contextlib.suppress(PermissionError), open(RECORD, "a") as record:
    is_first = record.tell() == 0
    print(seen, file=record, flush=True)
    if not is_first:
        fcntl.flock(record, fcntl.LOCK_SH)  # waits while the test holds the program up
"""
PROGRAM = """
print(seen["variables"], seen["arguments"])
lib = __import__("lib")
print("metric: loss=%s" % lib.VERSION)
if "--no-call" not in sys.argv:
    lib.f()
if "--stay" in sys.argv:
    print("ready", flush=True)
    __import__("time").sleep(20)
    sys.exit("nothing stopped it")
"""
STUDY = {
    "matrix": {"env:SEEN_ONLY": ["a", "b"], "env:SEEN_QUICK": ["a", "b"], "old": "1.0"},
    "quick": {"env:SEEN_QUICK": "b"},
    "repros": {
        name: {
            "script": "app/probe.py",
            "args": ["--no-call"],
            "requires": ["lib", "old>=2"],
            "source": "up",
            "matrix": {"env:SEEN_REPRO": name, "env:SEEN_SETTING": "of-the-study"},
        }
        for name in ("other", "wanted")
    },
}


@cache
def parameters_of(command):
    return typer.main.get_command(cli.build_app(command)).commands[command].params


def flags_of(command):
    """Return a command's flags as typer reports them, each by its first name."""
    return {x.opts[0]: x for x in parameters_of(command) if x.param_type_name == "option"}


def takes_a_program(command):
    return "--with" in flags_of(command)


class Bench:
    """`lib` works in 2.0 and 4.0, and lacks a function in 1.0 and 3.0. `app/` allows 2.0 on."""

    def __init__(self, user, index, outside, cache):
        self.user, self.index, self.outside, self.cache = user, index, outside, cache
        self.record, self.builds = outside / "record", outside / "builds"
        self.record.touch()
        self.builds.touch()
        recorder = f"RECORD = {str(self.record)!r}{RECORDER}"
        self._publish(recorder)
        app = buildable_files("app", "1.0")
        app["pyproject.toml"] += (
            '[project]\nname = "app"\nversion = "1.0"\nrequires-python = ">=3.8"\n'
            'dependencies = ["lib>=2.0", "needed>=1.0"]\n'
            'optional-dependencies = {more = ["plugin"]}\n'
            '[dependency-groups]\ntools = ["plugin"]\n'
        )
        files = {f"app/{name}": text for name, text in app.items()} | {
            "app/probe.py": recorder + PROGRAM,
            "study.yaml": yaml.safe_dump(STUDY),
            "malformed.yaml": "repros: [\n",
            "empty.log": "",
            "needs.txt": "listed\n",
            "freeze.txt": f"--extra-index-url {self.index_with_login}\nlib==2.0\nneeded==1.0\n",
            "error.log": "AttributeError: module 'six' has no attribute 'load'\n",
            "README.md": f"{START}\n{END}\n",
            "upstream/upstream.py": "",
        }
        user.commit(".", files)

    def _publish(self, recorder):
        index = self.index
        index.login = f"ada:{SECRET}-of-the-index"
        self.index_with_login = index.url.replace("://", f"://{index.login}@")
        index.add_history("lib", ["", "f = int", "", "f = int"])
        # No reading of this can tell whether it has the name, so `explain --check` imports it.
        index.add_history("six", [f"{recorder}globals()['lo' + 'ad'] = 1"] * 3)
        for name in ("needed", "plugin", "listed", "heavy", "fresh"):
            index.add(name, "1.0", LONG_AGO)
        for name in ("capped", "tool", "old"):
            index.add(name, "1.0", LONG_AGO)
            index.add(name, "2.0", LONG_AGO)
        for version, year in (("1.0", 2017), ("2.0", 2019), ("3.0", 2021)):
            index.add("dated", version, f"{year}-01-01")
        index.add("added", "1.0", LONG_AGO, requires=["heavy", "capped<2"])
        tells = f"import tool; print(tool.VERSION, file=open({str(self.builds)!r}, 'a'))"
        index.add_source("built", "1.0", LONG_AGO, build_requires=["tool"], build_code=tells)

    def words(self, command, *flags, target=None, arguments=()):
        """Return a command line that works, with these flags in the place of any usual ones."""
        scenario, given = SCENARIOS[command], {str(x).partition("=")[0] for x in flags}
        usual = [x for x in ("--backend=venv", "--json") if x.split("=")[0] in flags_of(command)]
        usual += scenario.flags
        program = []
        usual = [x for x in usual if x.partition("=")[0] not in given]
        if target is None and takes_a_program(command):
            if "--project" in given:
                program = ["--", "python", "probe.py", *arguments]
            elif "--only" in flags_of(command):  # a script is quicker than a project
                program = ["app/probe.py", "--with=lib", "--", *arguments]
            else:
                program = ["app", "--", "python", "probe.py", *arguments]
        return [command, *(scenario.target if target is None else target), *usual, *flags, *program]

    def start(self, command, *flags, **options):
        return Forked(self.words(command, *flags, **options))

    def call(self, command, *flags, codes=None, **options):
        """Run a command. Its `runs` are what the program recorded meanwhile."""
        before = len(self.runs())
        done = self.start(command, *flags, **options).finish()
        assert done.code in (codes or [SCENARIOS[command].code]), done.output
        done.runs = self.runs()[before:]
        return done

    def briefly(self, command, *flags, **options):
        """Run a command, but no more of a search than its first attempt."""
        if "--max-attempts" in flags_of(command) and command != "run":
            flags = ("--max-attempts=1", "--jobs=1", *flags)
        return self.call(command, *flags, **{"codes": (0, 1)} | options)

    def runs(self):
        return [literal_eval(line) for line in self.record.read_text().split("\n")[:-1]]

    @contextmanager
    def holding(self):
        """Make every execution but the very first wait, once it has recorded itself."""
        with self.record.open() as record:
            fcntl.flock(record, fcntl.LOCK_EX)
            yield

    def environments(self, command, done):
        """Return what each of a command's environments held, as the program would record it."""
        if not (read := SCENARIOS[command].packages):
            return done.runs
        return [
            {
                "python": job["cell"]["python"],
                "variables": {k[4:]: v for k, v in job["cell"].items() if k.startswith("env:")},
                "packages": packages,
            }
            for job in done.document["jobs"]
            if (packages := read(self, job)) is not None
        ]

    def changes(self):
        """Return the paths in the checkout that differ from its commit, ignored ones too."""
        status = ("status", "--porcelain", "--ignored", "--untracked-files=all", "-z")
        return [x.split(maxsplit=1)[1] for x in self.user.git(".", *status).split("\0") if x]

    def bare_environment(self):
        path = self.outside / "bare"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", path], check=True)
        return path


def _planned(_, job):
    pins = (x.partition("==") for x in job["requires"])
    return {name: version for name, _, version in pins} if job["state"] == "runnable" else None


def _rendered(_, job):
    lock = job["dockerfile"] and Path(job["dockerfile"]).with_name("packages.txt").read_text()
    return lock and dict(re.findall(r"^([\w-]+)==(\S+)", lock, re.M))


def _built(bench, job):
    if job["state"] != "built":
        return None
    name = job["environment"]
    (folder,) = [Path(name)] if Path(name).is_absolute() else bench.cache.glob(f"*/{name}")
    return dict(x.stem.split("-") for x in folder.rglob("*.dist-info"))


@dataclass(frozen=True)
class Scenario:
    """How to call a command so that it has work to do. One that takes a program is given one."""

    flags: tuple = ()
    target: tuple = ()
    writes: tuple = ()
    """The paths in the checkout that the manual says it writes."""
    packages: Callable | None = None
    """For a command that runs nothing: reads the packages of one of its document's `jobs`."""
    code: int = 0
    bad_targets: tuple = ("missing.yaml", "malformed.yaml")


SHELL_LINE = '-cpython "$(find .. -name probe.py)" --no-call >&- 2>&-'
STORE = ".repromatrix/"
RESULTS = "../results/results.json"
"""A run of the program, which the `bench` fixture supplies."""
SCENARIOS = {
    "revive": Scenario(writes=(f"app/{STORE}", "app/matrix.yaml", "app/reports")),
    "port": Scenario(writes=(f"app/{STORE}",)),
    "run": Scenario(writes=(STORE, "reports/")),
    "plan": Scenario(writes=(STORE,), packages=_planned),
    "render": Scenario(writes=(STORE, "reports/"), packages=_rendered),
    "build": Scenario(writes=(STORE,), packages=_built),
    "bisect": Scenario(("--package=lib", "--good=2.0", "--bad=3.0"), writes=(STORE, "reports/")),
    "blame": Scenario(("--good=lib=2.0", "--bad=lib=3.0"), writes=(STORE, "reports/")),
    "diverge": Scenario(("--good=lib=2.0", "--bad=lib=3.0"), writes=(STORE, "reports/")),
    "reduce": Scenario(("--good=lib=2.0", "--bad=lib=3.0"), writes=(STORE, "reports/")),
    "floors": Scenario(("--package=lib",), writes=(f"app/{STORE}",), code=1),
    "report": Scenario(("--out=reports",), (RESULTS,), ("reports/",)),
    "diff": Scenario(target=(RESULTS, RESULTS)),
    "merge": Scenario(target=(RESULTS,), writes=("reports/",)),
    "export": Scenario(writes=(STORE, "export/")),
    "explain": Scenario(("--check",), ("error.log",), bad_targets=("missing.log", "empty.log")),
    "init": Scenario(
        ("--from=freeze.txt", "--package=lib"),
        ("new",),
        ("new/", ".github/"),
        bad_targets=("needs.txt",),
    ),
    "doctor": Scenario(("--from=freeze.txt",)),
    "shell": Scenario((SHELL_LINE,), writes=(STORE,)),
    "schema": Scenario(),
    "gc": Scenario(),
}
