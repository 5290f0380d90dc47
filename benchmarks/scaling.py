"""Plan and store 1,000 and 10,000 jobs. No program is run: each job stores the same attempt."""

import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.listener import Listener
from repromatrix.observation import Observation
from repromatrix.store import keys
from repromatrix.store.entries import StoredAttempt
from repromatrix.study.flags import Selection
from repromatrix.system.machine import this_host

# 100 cells.
MATRIX = """
matrix:
  python: [3.10, 3.11]
  jax: [0.4.30, 0.4.31, 0.4.33, 0.4.34, 0.4.35, 0.4.36, 0.4.37, 0.4.38, 0.5.0, 0.5.1]
  six: [1.13.0, 1.14.0, 1.15.0, 1.16.0, 1.17.0]
repros:
"""


def measure(count: int) -> None:
    seen = Observation(how="exited", status=0, python="3.11.0", log="output\n" * 300)
    entry = StoredAttempt(finished=datetime.now(UTC), hardware=this_host(), observation=seen)
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "matrix.yaml")
        study.write_text(MATRIX + "".join(f"  r{n}: {{command: x}}\n" for n in range(count // 100)))
        started = time.perf_counter()
        with open_study(Selection(target=study), Execution(backend="venv"), Listener()) as opened:
            plans = list(map(opened.evaluator.plan, opened.jobs))
            made_up = [
                keys.attempt_key(plan.job, keys.Identity("venv", plan.job.label), None, 0)
                for plan in plans
            ]
            for key in made_up:
                opened.store.put(key, entry)
            assert sum(bool(opened.store.get(key)) for key in made_up) == count
        seconds = time.perf_counter() - started
    print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def main() -> None:
    seconds = {}
    for count in (1_000, 10_000):
        argv = [sys.executable, __file__, str(count)]
        rows = [list(map(float, subprocess.check_output(argv).split())) for _ in range(3)]
        seconds[count], peak = median(row[0] for row in rows), max(row[1] for row in rows)
        print(f"{count:>6,} jobs: {seconds[count]:.2f} s (median of 3), {peak:.0f} MB")
    ratio = seconds[10_000] / seconds[1_000]
    verdict = "met" if ratio <= 12 and peak < 500 else "MISSED"
    print(f"{ratio:.1f}× the time; target 12× and 500 MB {verdict}")


if __name__ == "__main__":
    measure(int(sys.argv[1])) if sys.argv[1:] else main()
