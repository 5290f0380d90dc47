import json
import sys

import pytest

import repromatrix


def test_it_names_the_line_the_visit_the_path_and_the_smallest_call(sides):
    sides.library(
        """
        def update(x, step): return {"w": [x, _decay(x, step)]}
        def _decay(x, step): return x * 0.5
        """,
        """
        def _decay(x, step):
            x = x * 0.5
            x[2] += step == 7776
            return x
        """,
    )
    answer = sides.diverge("""
        import numpy as np, lib
        x = np.arange(4.0)
        for step in range(10_000):
            tree = lib.update(x, step)  # here
        print(tree["w"][1].sum())
    """)
    first = answer.first
    assert (first.file, first.line, first.visit) == ("p.py", sides.marked(), 7777)
    assert (first.name, first.index, first.good, first.bad) == ("tree['w'][1]", [2], 1, 2)
    assert first.extent == "1 of 4 elements differ"
    assert [(x.file, x.function) for x in answer.traceback] == [
        ("p.py", "<module>"),
        ("lib.py", "update"),
        ("lib.py", "_decay"),
    ]
    assert (answer.differs, answer.cause, answer.branch) == (True, "library", None)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("def f(x): return (x / 3).astype('float32')", "dtype"),
        ("def f(x): return np.nextafter(x / 3, 9)", "rounding"),
        ("def draw(rng): return rng.normal(size=6)[::-1]", "random-stream"),
        ("def f(x, by=4): return x / by", "library"),
    ],
)
def test_it_says_what_kind_of_difference_it_is(sides, change, cause):
    library = "import numpy as np\ndef f(x, by=3): return x / by\n"
    sides.library(f"{library}def draw(rng): return rng.normal(size=6)", change)
    answer = sides.diverge("""
        import numpy as np, lib
        rng = np.random.default_rng(0)
        x = lib.draw(rng)
        y = lib.f(x)
    """)
    assert (answer.first.name, answer.cause) == ("x" if "draw" in change else "y", cause)
    assert ("the argument by of f is 3, and then 4" in answer.notes) == (cause == "library")


CHAOS = """
    import numpy as np, lib
    x = lib.start(np.linspace(0.1, 0.9, 5))  # start
    for step in range(90):
        x = 3.9 * x * (1 - x)
        error = x - x.astype("float32")
        x = lib.clip(x, step)  # here
"""
NUDGED = "import numpy as np\ndef start(x): return np.nextafter(x, 1)\n"


def test_rounding_that_grows_until_nothing_agrees_is_no_jump(sides):
    sides.library("start = lambda x: x\ndef clip(x, step): return x", NUDGED)
    answer = sides.diverge(CHAOS)
    assert (answer.cause, answer.first.line) == ("rounding", sides.marked("# start"))
    assert answer.curve.values[0] < 1e-12 and max(answer.curve.values) > 0.05


def test_a_jump_after_rounding_is_the_answer(sides):
    jump = "def clip(x, step): return x * 0.9 if step == 20 else x"
    sides.library("start = lambda x: x\ndef clip(x, step): return x", NUDGED + jump)
    answer = sides.diverge(CHAOS)
    assert (answer.first.line, answer.first.visit, answer.cause) == (sides.marked(), 21, "library")
    assert answer.rounding.line == sides.marked("# start")


def test_one_wrong_element_among_many_is_no_rounding(sides):
    good = "def start(x): return x\ndef f(x): return x + 0"
    sides.library(good, NUDGED + "def f(x):\n x = x + 0; x[77] *= 1.003; return x")
    answer = sides.diverge("""
        import numpy as np, lib
        x = np.ones(10_000, "float32")
        total = lib.start(x.sum())
        y = lib.f(x)
    """)
    assert (answer.first.name, answer.first.index, answer.cause) == ("y", [77], "library")


def test_it_finds_the_first_branch_and_the_loop_that_ends_early(sides):
    sides.library("def is_done(n): return n == 999", "def is_done(n): return n == 777")
    answer = sides.diverge("""
        import lib
        n = 0
        while not lib.is_done(n):  # here
            n += 1
    """)
    branch = answer.branch
    assert (branch.line, branch.visit) == (sides.marked(), 778)
    assert (branch.good, branch.bad, answer.first) == ("goes on", "ends", branch)


def test_clocks_and_unseeded_draws_are_named_and_hide_nothing_else(sides):
    program = """
        import random, time, lib
        began = time.time()  # clock
        coin = random.random() < 0.5
        noise = random.random()  # draw
        x = lib.f(2.5)  # here
    """
    sides.library("def f(x): return x", "def f(x): return x + 1")
    answer = sides.diverge(program)
    assert (answer.first.line, answer.cause) == (sides.marked(), "library")
    assert any(f"p.py:{sides.marked('# clock')} reads a clock" in x for x in answer.notes)

    sides.library("def f(x): return x")
    answer = sides.diverge(program.replace("coin =", "#"))
    assert (answer.first.line, answer.cause) == (sides.marked("# draw"), "unseeded")


def test_a_side_that_is_only_slower_differs_in_nothing(sides):
    sides.library("import time\ndef work(): pass", "def work(): time.sleep(0.25)")
    answer = sides.diverge("""
        import time, lib
        start = time.perf_counter()
        lib.work()
        took = time.perf_counter() - start
        tenths = int(took * 5)
        print(f"{took:.0f} s", tenths)
        if tenths:
            slow = True
    """)
    assert (answer.differs, answer.first, answer.branch) == (False, None, None)


def test_a_library_may_call_back_as_often_as_it_likes(sides):
    solve = "def solve(f): return min(map(f, {}))"
    sides.library(solve.format("[1.5, 2.5]"), solve.format("[3.5, 2.5, 1.5]"))
    answer = sides.diverge("""
        import lib
        def cost(x):
            square = x * x
            return square
        best = lib.solve(cost)
    """)
    assert (answer.differs, answer.exit_code) == (False, 0)


def test_tables_and_values_that_are_changed_in_place_are_seen(sides):
    sides.library("def fill(table): pass", "def fill(table): table.loc[1, 'b'] = 9.5")
    answer = sides.diverge("""
        import pandas, lib
        table = pandas.DataFrame({"a": ["x", "y"], "b": [0.5, 1.5]})
        lib.fill(table)  # here
    """)
    first = answer.first
    assert (first.line, first.name, first.index) == (sides.marked(), "table['b']", [1])


def test_equal_numbers_are_equal_whatever_holds_them(sides):
    sides.library(
        "import numpy as np\ndef f(): return {'a': [0.0, np.nan], 'b': 1.5, 'c': np.eye(2)}",
        "def f(): return {'new': 1, 'c': np.eye(2).T, 'b': np.float64(1.5), "
        "'a': -np.array([0.0, np.nan])}",
    )
    assert sides.diverge("import lib\nx = lib.f()").differs is False


def test_recording_runs_none_of_the_programs_own_methods(sides):
    sides.library("")
    answer = sides.diverge("""
        import collections, sys, weakref
        import numpy as np
        class Counting:
            reads = 0
            @property
            def x(self): Counting.reads += 1
            @x.setter
            def x(self, value): pass
            def __getitem__(self, key): Counting.reads += 1
            def __setitem__(self, key, value): pass
        thing, table = Counting(), collections.defaultdict(list)
        thing.x = thing[0] = 1
        def free():
            big = np.ones(3)
            alive = weakref.ref(big)
            del big
            return alive()
        np.seterr(all="raise")
        huge = np.full(3, 1e308)
        print(1)
        assert (Counting.reads, free(), sys.stdout) == (0, None, sys.__stdout__)
    """)
    assert (answer.differs, answer.notes) == (False, [])
    assert {probe.outcome for probe in answer.probes} == {"pass"}


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("import sys\nassert not sys.gettrace()", "Recording changes how the program ends"),
        ("import sys\nsys.settrace(lambda *_: None)", "a tracer of its own"),
    ],
)
def test_a_recording_that_cannot_be_trusted_names_no_line(sides, program, said):
    sides.library("X = 1.5", "X = 2.5")
    answer = sides.diverge(f"import lib\nx = lib.X\n{program}")
    assert (answer.differs, answer.first) == (None, None)
    assert said in answer.summary


def test_two_commits_line_up_though_their_lines_have_moved(user):
    before = "def run():\n    a = 1.5\n    b = a * 2\n    return b\n"
    user.commit("up", {"model.py": before})
    user.commit(
        "up", {"model.py": "# new\n" + before.replace("    b = a * 2", "    c = 1\n    b = a * 3")}
    )
    user.study("import model\nx = model.run()", source="up")
    answer = repromatrix.diverge(good="HEAD~1", bad="up=HEAD", source="up=up", in_env=sys.prefix)
    first = answer.first
    assert (first.file, first.line, first.good, first.bad) == ("model.py", 5, 3, 4.5)
    assert answer.cause is None


def test_a_notebook_is_named_by_cell(sides):
    sides.library("X = 1.5", "X = 2.5")
    sources = ("import lib\ndef f():\n    return lib.X", "y = 1\nx = f()")
    cells = [{"cell_type": "code", "source": each} for each in sources]
    answer = sides.diverge(json.dumps({"cells": cells}), "p.ipynb")
    assert (answer.first.file, answer.first.cell, answer.first.line) == ("p.ipynb", 1, 3)


def test_what_a_cell_displays_is_compared(sides):
    sides.library("X = 1.5", "X = 2.5")
    cells = [{"cell_type": "code", "source": each} for each in ("import lib", "lib.X * 2")]
    first = sides.diverge(json.dumps({"cells": cells}), "p.ipynb").first
    assert (first.cell, first.name, first.good, first.bad) == (2, "(displayed)", 3, 5)


def test_a_test_suite_is_followed_into_its_tests(sides, user):
    sides.library("def f(): return 1.5", "def f(): return 2.5")
    user.write("test_it.py", "import lib\ndef test_it():\n    x = lib.f()\n    assert x < 2\n")
    words = (*sides.flags, "--", "python", "-m", "pytest", "-q", "test_it.py")
    done = user.cli("diverge", "--json", *words)
    answer = json.loads(done.stdout)
    assert "up to test_it.py:3" in done.stderr and "NoTestsRan" not in done.stderr
    assert (answer["first"]["file"], answer["first"]["line"]) == ("test_it.py", 3)
    assert (answer["branch"]["line"], answer["branch"]["bad"]) == (4, "raises")


def test_it_works_on_every_backend(user, index, backend):
    index.add_history("lib", ["def f(x): return x", "def f(x): return x + (x > 40)"])
    user.write(
        "p.py",
        """
        import contextlib, lib
        def work(n):
            with contextlib.suppress():
                return [k * 0.5 for k in range(n)]
        def count():
            while True:
                yield len(work(2))
        for n, two in zip(range(50), count()):
            if n < 0: break
            row = work(
                n
            )
            x = lib.f(n)
        """,
    )
    answer = repromatrix.diverge("p.py", good="lib=1.0", bad="lib=2.0", backend=backend)
    assert (answer.first.line, answer.first.visit, answer.branch) == (13, 42, None)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--good=a=1"], "Give both"),
        (["--good=1.2", "--bad=1.3"], "--bad jax=1.3"),
        (["--nan", "--good=a=1"], "Drop --good"),
        (["--nan", "--axis=env:A=1,2", f"--in-env={sys.prefix}"], "Add --bad"),
    ],
)
def test_missing_sides_are_explained(user, flags, said):
    user.write("p.py", "x = 1")
    assert said in " ".join(user.cli("diverge", "p.py", *flags, code=2).stderr.split())
