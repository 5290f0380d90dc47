"""Proofs made of real runs."""

from datetime import date

import pytest

from repromatrix.frameworks import FRAMEWORKS, Framework
from repromatrix.search.port.proof.runs import STREAMS, Proof
from rigs.porting import runs_of


@pytest.fixture
def compare(user, index):
    def compare(program, old, new, **flags):
        index.add("lib", "1.0", code=old)
        index.add("lib", "2.0", code=new)
        user.write("requirements.txt", "lib==1.0")
        user.write("train.py", f"import os, sys, time, lib\n{program}")
        with runs_of("python", "train.py", **flags) as runs:
            *_, found = Proof(*runs.parts, runs.old()).comparisons(runs.new(outputs=STREAMS))
            return found, [x.version for x in runs.parts[1].checks for _ in x.samples]

    return compare


def test_a_librarys_chatter_is_no_difference_even_in_the_middle_of_a_line(compare):
    program = "print('metric: x=0.', end=''); lib.f(); print(25); print(lib.__file__, os.getcwd())"
    chatty = "import os\ndef f(): os.write(2, b'no GPU was found\\n')"
    found, checks = compare(program, "def f(): pass", chatty)
    assert (found.same, found.differences, len(checks)) == (True, [], 1)
    assert found.compared.startswith("Compared 1 value of the metric x, 1 line of the output.")


def test_a_program_that_takes_our_seed_is_not_taken_for_noise(compare):
    program = "print('x', int(os.environ['REPROMATRIX_SEED']) + lib.X, os.urandom(4).hex())"
    found, _ = compare(program, "X = 0.5", "X = 0.75")
    assert found.same is False
    assert "was `x 0.5 " in found.differences[0]


def test_what_a_stopped_program_prints_on_its_way_out_does_not_count(compare):
    program = """import signal
signal.signal(signal.SIGTERM, lambda *_: sys.exit(print('saved', lib.VERSION)))
print('loss 0.5'); print('ready', file=sys.stderr); time.sleep(60)"""
    found, _ = compare(program, "", "", pass_after="ready")
    assert found.same is True
    assert "only the common start" in found.compared


@pytest.mark.parametrize(
    ("new", "switches", "same"),
    [
        (
            "X = 1 if on('B') and E.get('FLAGS') == '--own --a --b' else 2",
            ["B=1", "FLAGS=--own --a --b"],
            True,
        ),
        ("assert not on('A'); X = 1 if on('B') else 2", ["B=1"], True),
        ("X = 2", [], False),
    ],
)
def test_the_fewest_switches_that_restore_the_results_are_found(
    user, monkeypatch, compare, new, switches, same
):
    class Lib(Framework):
        name = "lib"
        guest = user.write("guest.py", "")

        def switches(self, old, new):
            return [("A", "1"), ("B", "1"), ("FLAGS", "--a"), ("FLAGS", "--b")]

    monkeypatch.setitem(FRAMEWORKS, "lib", Lib())
    new = f"from os import environ as E; on = E.get\n{new}"
    found, checks = compare("print(lib.X)", "X = 1", new, env=["FLAGS=--own"])
    assert (found.switches, found.same) == (switches, same)
    assert switches or len(checks) == 3


@pytest.mark.heavy
@pytest.mark.registry
@pytest.mark.parametrize("flags", [(), ("-q",), ("-v", "-s", "--durations=3")])
def test_a_newer_pytest_and_numpy_change_nothing(user, flags):
    user.write("requirements.txt", "pytest==6.2.5\nnumpy==1.24.4\ntqdm")
    test = """
        import warnings, numpy as np, pytest, tqdm
        @pytest.mark.parametrize("x", np.arange(2.0))
        def test_a(x):
            for _ in tqdm.trange(3):
                print([x + np.float32(0.5)], np.__version__)
            if np.__version__ > "2":
                warnings.warn("new", FutureWarning)
        def test_b():
            pytest.skip("no")
    """
    user.write("test_it.py", test)
    with runs_of("pytest", *flags) as runs:
        *_, found = Proof(*runs.parts, runs.old(python="3.9")).comparisons(runs.new())
    assert (found.differences, found.same) == ([], True)


@pytest.mark.heavy
@pytest.mark.registry
def test_the_threefry_switch_restores_a_curve_on_the_newest_jax(user):
    user.write("requirements.txt", "jax==0.4.13")
    program = """
        import jax
        w, key = 0.0, jax.random.PRNGKey(0)
        for key in jax.random.split(key, 20):
            x = jax.random.normal(key, (64,))
            loss, slope = jax.value_and_grad(lambda w: ((w * x - x) ** 2).mean())(w)
            w -= 0.1 * slope
            print(f"metric: loss={loss}")
    """
    user.write("train.py", program)
    with runs_of("python", "train.py") as runs:
        old = runs.old(date(2023, 7, 1), "3.11")
        *_, found = Proof(*runs.parts, old).comparisons(runs.new(python="3.13", outputs=STREAMS))
        assert len(runs.parts[1].checks) <= 7
    assert (found.switches, found.same) == (["JAX_THREEFRY_PARTITIONABLE=0"], True)
