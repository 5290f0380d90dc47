"""The passes on a program's own text, against a test that runs candidates in this process."""

import ast
import builtins
import io
import re
import sys
import traceback
from functools import partial
from textwrap import dedent
from types import SimpleNamespace

import pytest

from repromatrix.search.reduce import passes
from repromatrix.search.reduce.passes import dropping, simplifying
from repromatrix.search.reduce.passes.guarded import Guarded
from repromatrix.search.reduce.passes.layout import text_of
from repromatrix.search.reduce.passes.sweeps import Draft
from repromatrix.search.reduce.problem import MAIN, Ran


def library(side):
    """On the bad side, `total` loses items after the fourth, and `parse` refuses a comma."""

    def parse(text, strict=False):
        if side == "bad" and "," in text:
            raise ValueError("a comma")
        return text

    def assert_close(a, b, atol=0):
        if abs(a - b) > atol:
            raise AssertionError

    def total(items):
        return sum(list(items)[: 4 if side == "bad" else None])

    new = {"fresh": 1} if side == "bad" else {}
    return SimpleNamespace(
        parse=parse, total=total, assert_close=assert_close, __version__=side, **new
    )


class InMemory:
    kept_packages = frozenset({"lib"})

    def __init__(self, text, has_good_side=True):
        self.best, self.has_good_side = {MAIN: dedent(text)}, has_good_side
        self.errors, self.verdicts = [], {}
        self.failure = self.run(self.best, "bad").error
        assert self.failure
        assert not (has_good_side and self.run(self.best, "good").error)

    def run(self, files, side):
        def load(name, *rest):
            return library(side) if name == "lib" else __import__(name, *rest)

        def watch(frame, *_):
            next(steps)
            return watch if frame.f_code.co_filename == MAIN else None

        printed, steps, error, frames = io.StringIO(), iter(range(20_000)), None, ()
        own = {"__import__": load, "print": partial(print, file=printed)}
        code, tracer = compile(files[MAIN], MAIN, "exec"), sys.gettrace()
        sys.settrace(watch)
        try:
            exec(code, {"__name__": "__main__", "__builtins__": vars(builtins) | own})
        except (Exception, SystemExit) as raised:
            sys.settrace(tracer)
            error = f"{type(raised).__name__}: {re.sub(r'[-0-9.]+', '#', str(raised))}"
            stack = traceback.walk_tb(raised.__traceback__)
            frames = tuple((frame.f_code.co_filename, line) for frame, line in stack)
        sys.settrace(tracer)
        self.errors.append(error)
        return Ran(printed.getvalue(), error, frames)

    def consider(self, candidates):
        for position, files in enumerate(candidates):
            if files[MAIN] not in self.verdicts:
                self.verdicts[files[MAIN]] = self.run(files, "bad").error == self.failure and (
                    not self.has_good_side or not self.run(files, "good").error
                )
            if self.verdicts[files[MAIN]]:
                self.best = files
                return position
        return None

    def credit(self, module):
        pass

    def say(self, stage):
        pass


@pytest.fixture(autouse=True)
def _own_text_only(monkeypatch):
    monkeypatch.setattr(passes, "merge_modules", lambda problem: None)
    monkeypatch.setattr(passes, "remove_dependencies", lambda problem, shrink: None)


def reduced(text, **options):
    problem = InMemory(text, **options)
    passes.reduce_program(problem)
    return problem.best[MAIN]


LEDGER = '''
    """Balance the books."""
    import dataclasses
    import math
    import lib

    @dataclasses.dataclass
    class Config:
        days: int = 1000
        rounds: int = 3
        verbose: bool = False

    class Ledger:
        def __init__(self, cfg):
            self.entries = list(range(cfg.days))
            self.notes = []

        def note(self, text):
            self.notes.append(text)

        @property
        def balance(self):
            return lib.total(self.entries)

    def make_scale(factor):
        def scale(x):
            return x * factor
        return scale

    def unused():
        return math.pi

    def main():
        cfg = Config(verbose=False)
        ledger = Ledger(cfg)
        for i in range(cfg.rounds):
            ledger.note(f"round {i}")
            if cfg.verbose:
                print(i)
        scale = make_scale(1.0)
        got = scale(ledger.balance)
        want = sum(ledger.entries)
        assert math.isclose(got, want, rel_tol=1e-6)
        print("done")

    if __name__ == "__main__":
        main()
'''


def test_a_program_with_classes_and_closures_becomes_a_few_plain_lines():
    problem = InMemory(LEDGER)
    passes.reduce_program(problem)
    assert problem.best[MAIN] == dedent("""\
        import math
        import lib

        entries = range(5)
        got = lib.total(entries)
        want = sum(entries)
        assert math.isclose(got, want, rel_tol=1e-06)
    """)
    assert len(problem.errors) < 150
    assert [x for x in problem.errors if x and x.startswith(("NameError", "Unbound"))] == []


@pytest.mark.parametrize(
    "body",
    [
        """
        def read(text, log, strict=True):
            try:
                with contextlib.nullcontext():
                    for line in [text, text]:
                        value = lib.parse(line, strict=strict)
            finally:
                log.append(text)
            return value
        settings = {"text": "1,5", "depth": 3}
        print(read(settings["text"], []))
        """,
        """
        class Reader:
            def __call__(self, text):
                return lib.parse(text, self.strict)
        class Strict(Reader):
            strict = True
        def rows():
            yield "1,5"
        reader = Strict()
        for row in rows():
            reader(row)
        """,
        """
        rows = {"plain": "1", "german": "1,5"}
        for name in rows:
            lib.parse(rows[name])
        """,
        """
        parser = argparse.ArgumentParser()
        parser.add_argument("--first-row", default="1,5")
        args = parser.parse_args([])
        assert lib.parse(args.first_row) == "1,5"
        """,
        """
        if lib.__version__ == "bad":
            text = "1,5"
            if hasattr(lib, "old"):
                raise ValueError("a comma")
            lib.parse(text)
        """,
    ],
)
def test_a_librarys_error_needs_only_the_call(body):
    assert (
        reduced("import argparse, contextlib, lib" + dedent(body))
        == 'import lib\n\nlib.parse("1,5")\n'
    )


def test_a_number_shrinks_in_all_its_places_at_once():
    text = "import lib\na = [1] * 640\nb = [2] * 640\nassert len(a) == len(b)\n"
    assert re.findall(r"\d+", reduced(text + "assert lib.total(a) * 2 == sum(b)")).count("5") == 2


def test_without_a_good_side_the_compared_numbers_stay_as_they_were():
    text = reduced(
        """
        import lib, math
        def load(count):
            print("loading")
            return range(count)
        entries = load(9)
        got = lib.total(entries)
        want = sum(entries)
        assert math.isclose(got, want, rel_tol=1e-6)
        """,
        has_good_side=False,
    )
    assert text.endswith(
        "entries = range(9)\ngot = lib.total(entries)\nwant = sum(entries)\n"
        "assert math.isclose(got, want, rel_tol=1e-06)\n"
    )


def test_without_a_good_side_unsteady_numbers_keep_their_computation():
    text = reduced(
        """
        import lib, random
        print("start")
        xs = [random.random() + 1 for _ in range(9)]
        if abs(lib.total(xs) - sum(xs)) > 0.5:
            raise RuntimeError("wrong")
        """,
        has_good_side=False,
    )
    assert "print" not in text
    assert "random.random() + 1 for _ in range(9)" in text
    assert "if abs(lib.total(xs) - sum(xs)) > 0.5:" in text


START = """import lib, math
xs = [1, 1, 1, 1, 1]
got = lib.total(xs)
want = math.fsum(xs)
tol = 0.01
"""
CHECKS = [
    "assert abs(got - want) < tol",
    "error = abs(got - want) / want\nassert error <= tol",
    "assert math.isclose(got, want, abs_tol=tol)",
    "lib.assert_close(got, want, atol=tol)",
    "if not abs(got - want) < tol:\n    raise RuntimeError('wrong')",
    "def check(a, b):\n    if abs(a - b) < tol: return\n    raise OSError\ncheck(got, want)",
    "def near(a, b):\n    return abs(a - b) < tol\nassert near(got, want)",
]
DECAYS = [
    ("math.fsum(xs)", "5"),
    ("0.01", "0.1"),
    ("lib.total(xs)", "len(lib.__version__) + 1"),
    ("lib.total(xs)", "5 - hasattr(lib, 'fresh')"),
    ("lib.total(xs)", "5 * (len(repr(lib.__version__)) == 6)"),
]


@pytest.mark.parametrize("check", CHECKS)
def test_a_check_cannot_decay(check):
    for old, new in DECAYS:
        decayed = [{MAIN: (START + check).replace(old, new)}]
        assert InMemory(START + check).consider(decayed) == 0
        assert Guarded(InMemory(START + check)).consider(decayed) is None, new
    honest = [{MAIN: "import lib"}, {MAIN: (START + check).replace("[1, 1, 1, 1, 1]", "[1] * 5")}]
    assert Guarded(InMemory(START + check)).consider(honest) == 1


@pytest.mark.parametrize(
    "check",
    [
        "wants = []\nwants.append(math.fsum(xs))\nassert [got] == wants",
        "class Sums:\n    def plain(self): return math.fsum(xs)\nassert got == Sums().plain()",
    ],
)
def test_a_reference_is_followed_through_lists_and_methods(check):
    decayed = [{MAIN: START + check.replace("math.fsum(xs)", "5")}]
    assert InMemory(START + check).consider(decayed) == 0
    assert Guarded(InMemory(START + check)).consider(decayed) is None


@pytest.mark.parametrize("check", CHECKS[1::2])
def test_a_check_keeps_its_reference_and_tolerance_to_the_end(check):
    text = reduced(START + check + "\nassert not hasattr(lib, 'fresh')")
    assert all(each in text for each in ("lib.total(xs)", "fsum(xs)", "0.01"))
    assert not any(each in text for each in ("hasattr", "pass"))


@pytest.mark.parametrize(
    "text",
    [
        "f(y)",
        "f()",
        "f(1, 2)",
        "f(1, z=2)",
        "return 1",
        "g()\ndef g(): pass",
        "assert 0",
        "raise ValueError('a comma')",
        "while True: f(1)",
        "a, b = 1, 2, 3",
        "x = 0\nx()",
    ],
)
def test_no_run_is_spent_on_what_cannot_work(text):
    start = "import lib\ndef f(x): lib.parse(',')\n"
    draft = Draft(InMemory(start + "f(1)"), MAIN, set())
    assert draft.candidate(ast.parse(start + "f(x=2)"))
    assert draft.candidate(ast.parse(start + text)) is None


def test_an_edit_takes_along_what_only_it_used():
    problem = InMemory("import lib, math\nhalf = math.pi / 2\nlib.parse(',')\nprint(half)")
    Draft(problem, MAIN, set()).sweep(dropping.statements, in_runs=False)
    assert next(iter(problem.verdicts)) == 'import lib\n\nlib.parse(",")\n'


def test_an_import_that_fails_is_kept():
    assert reduced("import os, absent\nabsent.go(os.sep)", has_good_side=False) == "import absent\n"


def test_long_statements_are_wrapped_and_none_shares_a_line():
    names = ", ".join(f"quantity_number_{n}=1" for n in range(8))
    problem = InMemory("import lib; lib.parse(',')")
    files = Draft(problem, MAIN, set()).candidate(ast.parse(f"x = dict({names}); pass; 1; y = x"))
    assert max(map(len, files[MAIN].splitlines())) <= 100
    assert files[MAIN].endswith("    quantity_number_7=1,\n)\ny = x\n")


def test_the_columns_of_a_table_are_shortened_together():
    problem = InMemory(
        f"import lib\nfor a, b in zip({list('abcdefghij,k')}, {[0] * 12}, strict=True):\n"
        "    lib.parse(a)"
    )
    Draft(problem, MAIN, set()).sweep(simplifying.tables, in_runs=False)
    assert 'zip([","], [0], strict=True)' in problem.best[MAIN]


def test_a_generator_that_is_entered_becomes_the_with_that_it_holds():
    text = reduced("""
        import contextlib, lib
        class Test:
            @contextlib.contextmanager
            def stream(self, text):
                with io.StringIO(text) as file:
                    yield file
        import io
        self = Test()
        with self.stream(text="1,5") as stream:
            lib.parse(stream.read())
    """)
    assert text == (
        'import lib\nimport io\n\nwith io.StringIO("1,5") as file:\n    lib.parse(file.read())\n'
    )


def test_no_candidate_repeats_an_import_unless_the_name_was_bound_again():
    text = "import a\nimport a.b\nfrom c import d, e\ne = 1\nimport a\nfrom c import d, e"
    kept = "import a\nimport a.b\nfrom c import d, e\n\ne = 1\n\nfrom c import e\n"
    assert text_of(ast.parse(text)) == kept
