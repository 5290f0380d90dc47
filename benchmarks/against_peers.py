"""Time repromatrix, tox and nox on one study and the same locks, and print medians and ratios."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from repromatrix.resolve.sources import open_sources
from repromatrix.settings import load_settings
from repromatrix.system.machine import this_host

SCRIPT = Path(__file__).parents[1] / "repros/flightning-jvp/repro.py"
STUDY = """
matrix: {python: [3.10, 3.11], jax: [0.4.30, 0.4.33, 0.4.34, 0.5.0]}
repros: {jvp: {script: repro.py, expect: {type: TypeError, message: Custom JVP rule}}}
"""
NOXFILE = """
import nox
for name, python in {pythons!r}.items():
    @nox.session(name=name, python=python)
    def cell(session, name=name):
        session.install("--no-deps", "-r", name + ".txt")
        session.run("python", "repro.py")
"""
OURS = ["repromatrix", "run", "--backend=venv", "-j2"]
TOX = ["tox", "-p", "2"]
NO_NETWORK = {"HTTPS_PROXY": "http://127.0.0.1:1", "https_proxy": "http://127.0.0.1:1"}
TARGETS = [("new environments", 0.6), ("unchanged", 0.25)]


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seconds: dict[str, list[float]] = defaultdict(list)
        cache = folder / "cache"
        self.env = os.environ | {"REPROMATRIX_CACHE": str(cache), "UV_CACHE_DIR": f"{cache}/uv"}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)

    def time(self, name: str, argv: list[str], *remove: str, **env: str) -> str:
        for path in remove:
            shutil.rmtree(self.folder / path, ignore_errors=True)
        started = time.perf_counter()
        done = subprocess.run(
            argv, cwd=self.folder, env=self.env | env, capture_output=True, text=True
        )
        self.seconds[name].append(time.perf_counter() - started)
        print(f"{name}: {self.seconds[name][-1]:.2f} s", file=sys.stderr)
        return done.stdout + done.stderr

    def ours(self, name: str, *remove: str, **env: str) -> None:
        output = self.time(name, OURS, *remove, **env)
        assert "4 pass, 4 reproduced" in output, output

    def peer(self, name: str, argv: list[str], *remove: str) -> None:
        output = self.time(name, argv, *remove)
        assert output.count("\nTypeError: Custom JVP rule") == 4, output

    def configure_peers(self) -> None:
        run = json.loads((self.folder / "reports/results.json").read_text())
        found, pythons, tox = open_sources(load_settings()).pythons, {}, ""
        for number, result in enumerate(run["results"]):
            name = f"cell{number}"
            pythons[name] = str(found.get(result["cell"]["python"]).path)
            (self.folder / f"{name}.txt").write_text(run["texts"][result["files"]["lock"]])
            tox += f"[testenv:{name}]\nbase_python = {pythons[name]}\ndeps = -r {name}.txt\n"
        common = "[testenv]\npackage = skip\ncommands = python repro.py\n"
        (self.folder / "tox.ini").write_text(
            f"[tox]\nenv_list = {','.join(pythons)}\n{common}{tox}"
        )
        (self.folder / "noxfile.py").write_text(NOXFILE.format(pythons=pythons))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name))
        shutil.copy(SCRIPT, name)
        Path(name, "matrix.yaml").write_text(STUDY)
        bench.ours("repromatrix, empty caches")
        bench.configure_peers()
        for _ in range(rounds):
            bench.ours(
                "repromatrix, new environments", "cache/environments", ".repromatrix", "reports"
            )
            bench.ours("repromatrix, unchanged", **NO_NETWORK)
            bench.peer("tox-uv, new environments", TOX, ".tox")
            bench.peer("tox-uv, unchanged", TOX)
        for backend in ("uv", "virtualenv"):
            bench.peer(f"nox with {backend}, new environments", ["nox", "-db", backend], ".nox")
    host = this_host()
    print(f"{host.cpu}, {host.cores} cores, {host.platform}")
    medians = {name: median(times) for name, times in bench.seconds.items()}
    for name, times in bench.seconds.items():
        print(f"{name:<42}{medians[name]:7.2f} s  (median of {len(times)})")
    for work, target in TARGETS:
        ratio = medians[f"repromatrix, {work}"] / medians[f"tox-uv, {work}"]
        verdict = "met" if ratio <= target else "MISSED"
        print(f"{work}: {ratio:.2f}× tox-uv; target {target}× {verdict}")


if __name__ == "__main__":
    main()
