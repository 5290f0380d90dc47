"""The recorder alone, in a bare Python, which is far quicker than a search."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest

from repromatrix.frameworks import FRAMEWORKS
from repromatrix.guest import GUEST
from repromatrix.search.diverge.recording import Recording

START = """
import os, sys
package = sys.modules["recorder"] = type(sys)("recorder")
package.__path__ = [os.environ["REPROMATRIX_ATTEMPT"] + "/guest/recorder"]
__import__("recorder.start").start.start()
"""


@pytest.fixture
def record(tmp_path):
    def run(program, watch="values", python=sys.executable):
        root = Path(tempfile.mkdtemp(dir=tmp_path))
        recorder = shutil.copytree(GUEST / "recorder", root / "guest/recorder")
        known = [name for name, each in FRAMEWORKS.items() if each.recording]
        for name in known:
            shutil.copy(FRAMEWORKS[name].recording, recorder / f"{name}.py")
        order = {"share": 100, "windows": {}, "fetch": None, "masks": [], "frameworks": known}
        (recorder / "order.json").write_text(json.dumps({"watch": watch, **order}))
        (root / "guest/sitecustomize.py").write_text(START)
        (root / "kept").mkdir()
        (root / "files").mkdir()
        (root / "files/p.py").write_text(dedent(program))
        variables = {
            "PYTHONPATH": str(root / "guest"),
            "REPROMATRIX_ATTEMPT": str(root),
            "REPROMATRIX_RECORD": str(root / "files"),
        }
        done = subprocess.run(
            [python, "p.py"], cwd=root / "files", env=os.environ | variables, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return Recording.read(root / "kept/record")

    return run


SYNTAX = """
    import asyncio, contextlib, dataclasses
    def after_finally(x):
        try:
            return x + 1
        finally:
            y = 2
    def within_with(x):
        with contextlib.nullcontext(3) as c:
            for i in range(3):
                try:
                    if i == 0:
                        continue
                    if i == 1:
                        break
                finally:
                    z = i
        with contextlib.nullcontext():
            return x + c
    def endless(n):
        "A docstring."
        while True:
            n += 1
            if n > 2: break
        if n:
            pass
        rest = iter([1.5, 2.5])
        with contextlib.suppress(StopIteration):
            while True:
                last = next(rest)
    async def two():
        yield 1
        yield 2
    async def total(y=0):
        async for v in two():
            y += v
        return y
    @dataclasses.dataclass
    class Point:
        x: float = 0.5
    after_finally(1)
    within_with(1)
    endless(0)
    asyncio.run(total())
    point = Point()
"""


def visits(found):
    return {
        (x.line.number, x.name): [(at.way, at.leaves) for at in x.checkpoints.values()]
        for x in found.tracks.values()
    }


def test_each_statement_is_visited_once_for_each_time_that_it_runs(record):
    last = {x.line.text: x.checkpoints[x.total] for x in record(SYNTAX).tracks.values()}
    assert list(last["return x + 1"].leaves) == list(last["return x + c"].leaves) == ["(returned)"]
    assert list(last["with contextlib.nullcontext(3) as c:"].leaves) == ["c"]
    assert last["with contextlib.nullcontext(3) as c:"].within.visit == 1
    assert last["last = next(rest)"].within.visit == 3
    assert not {"pass", "while True:", "break"} & set(last)


@pytest.mark.heavy
@pytest.mark.parametrize("minor", range(7, 16))
def test_every_python_gives_the_same_record(record, minor):
    python = shutil.which(f"python3.{minor}") or pytest.skip("it is not on PATH")
    assert visits(record(SYNTAX, python=python)) == visits(record(SYNTAX))


def test_the_program_runs_as_it_would_unrecorded(record):
    found = record("""
        class Cursor:
            reads = 0
            @property
            def at(self):
                Cursor.reads += 1
                return 0
        cursor, row = Cursor(), [1.0]
        row[cursor.at] = 2.0
        assert Cursor.reads == 1
        def deep(n):
            return n and deep(n - 1)
        deep(990)
        try:
            deep(-1)
        except RecursionError:
            pass
    """)
    assert found.troubles == [(None, "RecursionError")]
    assert not found.has("displaced")


NANS = """
    import logging, sys, numpy as np, pandas as pd
    x = np.array([-1.0, 1, 2])
    to_stderr = np.log(x).sum()  # here
    print(to_stderr, file=sys.stderr)
    in_a_text = np.log(x).sum()  # here
    message = f"loss {in_a_text}"
    logging.warning(message)
    slots = np.full(3, np.nan)
    print(slots)
    slots[0] = np.log(x[0])  # here
    print(slots.sum())
    row = np.log(x)  # here
    print(row[0] + 1)
    clipped = np.clip(1 / (x - 1), 0, np.inf)  # here
    print(clipped)
    table = pd.DataFrame({"a": x, "gaps": [np.nan, 1, 1]})
    table["b"] = np.log(table["a"])  # here
    doubled = table["b"] * 2
    doubled.to_csv("out.csv")
    mask = x > 0
    lowest = -1e9 * np.inf
    logits = x + np.log(mask * 1.0)
    print(logits, np.where(mask, x, lowest))
    cleaned, kept = np.log(x), []
    kept.extend(cleaned)
    np.save("out.npy", np.nan_to_num(cleaned))
    last = x + 1
"""


def test_a_nan_is_followed_through_parts_tables_and_texts(record):
    found = record(NANS, "nan")
    lines = {made["place"][2] for _, made, _ in found.events["reached"] if made}
    marked = {at for at, x in enumerate(NANS.split("\n"), 1) if x.endswith("# here")}
    assert (lines, found.troubles) == (marked, [])


def test_nans_that_take_turns_do_not_fill_the_record(record):
    program = """
        big = 1e308
        for _ in range(500):
            print(big * 10)
            print(big * -10)
    """
    assert len(record(program, "nan").events["reached"]) < 10
