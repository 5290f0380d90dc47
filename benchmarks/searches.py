"""Time a bisection beside a loop of `uv run`, and how `blame` and `floors` scale."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from statistics import median

from packaging.version import Version
from uv import find_uv_bin

from repromatrix.resolve.sources import open_sources
from repromatrix.settings import load_settings
from repromatrix.system.machine import this_host

CHECKOUT = Path(__file__).parents[1]
sys.path.insert(0, str(CHECKOUT / "tests"))

from rigs.index import LoopbackIndex  # noqa: E402

REPROMATRIX = [sys.executable, "-m", "repromatrix"]
OPTIONS = ["--backend=venv", "-j2", "--json"]
PYTHON, GOOD, BAD = "3.11", "0.4.30", "0.5.0"
BOUNDARY = ("0.4.33", "0.4.34")
BISECTION_TARGET, GROWTH_TARGET = 0.8, 15


class Bisections:
    """The two ways to bisect jax, which share one cache of downloads."""

    def __init__(self, folder: Path) -> None:
        shutil.copy(CHECKOUT / "repros/flightning-jvp/repro.py", folder)
        self.folder, cache = folder, folder / "cache"
        self.env = os.environ | {"REPROMATRIX_CACHE": str(cache), "UV_CACHE_DIR": f"{cache}/uv"}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        sources = open_sources(load_settings())
        self.python = sources.pythons.get(PYTHON).path
        self.index = [f"--default-index={sources.settings.index}"] if sources.settings.index else []
        self.releases = [
            release
            for version, release in sources.index.releases("jax").items()
            if release.ordinary and Version(GOOD) <= version <= Version(BAD)
        ]

    def by_hand(self) -> float:
        """Time a loop that is given the releases, trusts both ends, and confirms nothing."""
        for environments in self.folder.glob("cache/uv/environments-v*"):
            # uv keeps each environment among its archives, and a link to it here.
            for link in [path for path in environments.glob("*/*") if path.is_symlink()]:
                shutil.rmtree(link.resolve(), ignore_errors=True)
            shutil.rmtree(environments)
        started, good, bad = time.perf_counter(), 0, len(self.releases) - 1
        while bad - good > 1:
            middle = (good + bad) // 2
            release = self.releases[middle]
            argv = [find_uv_bin(), "run", "--no-project", f"--python={self.python}", *self.index]
            argv += [f"--exclude-newer={release.date + timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}"]
            argv += [f"--with=jax=={release.version}", "python", "repro.py"]
            done = subprocess.run(argv, cwd=self.folder, env=self.env, capture_output=True)
            assert not done.returncode or b"Custom JVP rule" in done.stderr, done.stderr
            good, bad = (good, middle) if done.returncode else (middle, bad)
        seconds = time.perf_counter() - started
        assert (str(self.releases[good].version), str(self.releases[bad].version)) == BOUNDARY
        return seconds

    def ours(self) -> float:
        """Time `bisect` up to the line that gives the boundary. It then goes on to confirm it."""
        for name in (".repromatrix", "reports", "cache/environments"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        argv = [*REPROMATRIX, "bisect", "repro.py", f"--python={PYTHON}", "--package=jax", *OPTIONS]
        argv += [f"--good={GOOD}", f"--bad={BAD}"]
        started = time.perf_counter()
        with subprocess.Popen(
            argv,
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as search:
            lines = [(line, time.perf_counter() - started) for line in search.stderr]
        said = [(line, seconds) for line, seconds in lines if line.startswith("boundary:")]
        assert said and not search.returncode, "".join(line for line, _ in lines)
        line, seconds = said[0]
        assert all(version in line for version in BOUNDARY), line
        return seconds


def blame(folder: Path, index: LoopbackIndex, count: int) -> list[str]:
    """Write two lists in which every package differs, and one matters. Return the command."""
    names = [f"lib{number}" for number in range(count)]
    for name in names:
        index.add(name, "1.0", "2020-01-01")
        index.add(name, "2.0", "2021-01-01", code="1 / 0" if name == names[count // 3] else "")
    for side, version in (("good", "1.0"), ("bad", "2.0")):
        (folder / f"{side}.txt").write_text("".join(f"{name}=={version}\n" for name in names))
    (folder / "check.py").write_text(f"import {', '.join(names)}\n")
    return ["blame", "check.py", "--good=good.txt", "--bad=bad.txt", *OPTIONS]


def blamed_rightly(answer: dict, count: int) -> bool:
    return [culprit["package"] for culprit in answer["culprits"]] == [f"lib{count // 3}"]


def floors(folder: Path, index: LoopbackIndex, count: int) -> list[str]:
    """Write a project whose dependencies each work from the third of four releases on."""
    names = [f"lib{number}" for number in range(count)]
    for name in names:
        index.add_history(name, ["1 / 0", "1 / 0", "", ""])
    (folder / "project").mkdir()
    (folder / "project/requirements.txt").write_text("".join(f"{x}>=3.0\n" for x in names))
    (folder / "project/check.py").write_text(f"import {', '.join(names)}\n")
    return ["floors", "project", *OPTIONS, "--", "python", "check.py"]


def floored_rightly(answer: dict, count: int) -> bool:
    return [each["floor"] for each in answer["floors"]] == ["3.0"] * count


def time_search(
    prepare: Callable[[Path, LoopbackIndex, int], list[str]],
    is_right: Callable[[dict, int], bool],
    count: int,
) -> float:
    """Time one search with an index and a cache of its own, and check its answer."""
    index = LoopbackIndex()
    with tempfile.TemporaryDirectory() as name:
        argv = [*REPROMATRIX, *prepare(Path(name), index, count)]
        own = {"CACHE": f"{name}/cache", "INDEX": index.url, "SOURCES": "index"}
        env = os.environ | {f"REPROMATRIX_{key}": value for key, value in own.items()}
        started = time.perf_counter()
        done = subprocess.run(argv, cwd=name, env=env, capture_output=True, text=True)
        seconds = time.perf_counter() - started
    index.close()
    assert not done.returncode and is_right(json.loads(done.stdout), count), done
    return seconds


def compare(what: str, ratio: float, target: float) -> None:
    print(f"{what}: {ratio:.2f}×; target {target}× {'met' if ratio <= target else 'MISSED'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of the bisections; 0 skips them")
    parser.add_argument("--blame", type=int, nargs=2, default=(30, 300), metavar="PACKAGES")
    parser.add_argument("--floors", type=int, nargs=2, default=(3, 30), metavar="DEPENDENCIES")
    options, host = parser.parse_args(), this_host()
    print(f"{host.cpu}, {host.cores} cores, {host.platform}")
    if options.rounds:
        with tempfile.TemporaryDirectory() as name:
            both = Bisections(Path(name))
            # The first round only fetches the downloads.
            _, *rounds = ((both.ours(), both.by_hand()) for _ in range(1 + options.rounds))
        ours, by_hand = map(median, zip(*rounds, strict=True))
        print(f"bisect, to its boundary: {ours:.2f} s (median of {len(rounds)})")
        print(f"a loop of uv run: {by_hand:.2f} s (median of {len(rounds)})")
        compare("bisect against the loop", ours / by_hand, BISECTION_TARGET)
    for prepare, is_right in ((blame, blamed_rightly), (floors, floored_rightly)):
        name, seconds = prepare.__name__, []
        few, many = getattr(options, name)
        for count in (few, many):
            seconds.append(time_search(prepare, is_right, count))
            print(f"{name} over {count} packages: {seconds[-1]:.2f} s")
        compare(f"{name}, {many} against {few}", seconds[1] / seconds[0], GROWTH_TARGET)


if __name__ == "__main__":
    main()
