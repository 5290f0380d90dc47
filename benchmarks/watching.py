"""Measure the CPU time that watching adds to a short jax script, and how it grows with files."""

import os
import resource
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from unittest.mock import patch

import repromatrix
from repromatrix.executors.local import LocalExecutor

SCRIPT = "import sys, jax\nprint(jax.grad(jax.numpy.sin)(1.0), sys.executable)\n"
FILES = """
import os, sys
for name in sorted(os.listdir("data"))[: int(sys.argv[1])]:
    open(f"out/{name}", "w").write(open(f"data/{name}").read())
"""
ROUNDS = 21


def cpu() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


def jax_script(folder: Path) -> None:
    """Compare an attempt, with its supervisor and its probe, to the same Python run by hand."""
    script = folder / "short.py"
    script.write_text(SCRIPT)
    watched, by_hand, execute = [], [], LocalExecutor.execute

    def timed(*args: object) -> object:
        before = cpu()
        hardware = execute(*args)
        watched.append(cpu() - before)
        return hardware

    for _ in range(ROUNDS + 1):
        with patch.object(LocalExecutor, "execute", timed):
            run = repromatrix.run(script, axis=["jax=0.5.0"], backend="venv", force=True)
        assert run.results[0].outcome == "pass", run.results[0].reason
        (python,) = Path(os.environ["REPROMATRIX_CACHE"]).glob("environments/*/*/bin/python")
        before = cpu()
        subprocess.run([python, script], env={}, check=True, capture_output=True)
        by_hand.append(cpu() - before)
    # The first round compiles the bytecode.
    with_us, alone = median(watched[1:]), median(by_hand[1:])
    added = median(a - b for a, b in zip(watched[1:], by_hand[1:], strict=True))
    verdict = "met" if added <= 0.25 else "MISSED"
    print(f"a jax script: {alone:.2f} CPU s by hand, {with_us:.2f} watched (medians of {ROUNDS})")
    print(f"watching adds {added:.2f} s (median of the pairs); target 0.25 {verdict}")


def many_files(folder: Path) -> None:
    """Time a whole run that reads files of its own folder and writes as many in a mount."""
    seconds = {}
    for count in (0, 2_000, 20_000):
        study = folder / str(count) / "study"
        for each in (study / "data", study.parent / "out"):
            each.mkdir(parents=True)
        for number in range(count):
            (study / "data" / str(number)).write_text(str(number))
        (study / "r.py").write_text(FILES)
        repro = f"{{script: r.py, args: ['{count}'], mounts: ['../out:out:rw']}}"
        (study / "matrix.yaml").write_text(f"repros: {{r: {repro}}}")
        times = []
        for _ in range(3):
            before = cpu()
            assert repromatrix.run(study, backend="venv", force=True).results[0].outcome == "pass"
            times.append(cpu() - before)
        seconds[count] = median(times)
        print(f"{count:>6,} files: {seconds[count]:.2f} CPU s (median of 3)")
    ratio = (seconds[20_000] - seconds[0]) / (seconds[2_000] - seconds[0])
    print(f"{ratio:.1f}× the cost; target 12× {'met' if ratio <= 12 else 'MISSED'}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["REPROMATRIX_CACHE"] = f"{scratch}/cache"
        Path(scratch, "jax").mkdir()
        jax_script(Path(scratch, "jax"))
        many_files(Path(scratch))
