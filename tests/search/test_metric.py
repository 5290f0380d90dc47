import json
import time
from itertools import groupby, pairwise
from xml.etree import ElementTree

import pytest

import repromatrix
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.frameworks.protocol import Framework

EXACT = "import lib; print(f'metric: draw={lib.N}')"
NOISY = """
    import lib, os, random
    noise = random.Random(lib.VERSION + os.environ["REPROMATRIX_SEED"]).uniform(0.9, 1.1)
    print(f"metric: draw={lib.N * noise}")
"""


@pytest.fixture
def bisect(user, index):
    def search(values, program=EXACT, **options):
        index.add_history("lib", [x if isinstance(x, str) else f"N = {x}" for x in values])
        user.write("r.py", program)
        options = {"good": "1.0", "metric": "draw", "backend": "venv"} | options
        return repromatrix.bisect("r.py", package="lib", **options)

    return search


def test_an_exact_number_takes_one_attempt_a_release(user, bisect):
    answer = bisect([-2.5] * 9 + [1.25] * 7)
    assert (answer.first_bad, answer.pin, answer.confidence) == ("10.0", "lib<10.0", 1)
    assert (answer.metric.good, answer.metric.bad, answer.metric.ratio) == (-2.5, 1.25, -0.5)
    inner = [x for x in answer.probes if x.version not in ("1.0", "9.0", "10.0", "16.0")]
    assert [len(probe.samples) for probe in inner] == [1] * len(inner) != []
    words = ("r.py", "--package=lib", "--good=1.0", "--metric=draw", "--backend=venv")
    out = user.cli("bisect", *words).stdout
    assert "draw goes from -2.5 to 1.25 between lib 9.0 and lib 10.0." in out and " 0 run, " in out
    assert "(bisect-r.svg)" in (user.folder / "reports/bisect-r.md").read_text()
    plot = ElementTree.parse(user.folder / "reports/bisect-r.svg")
    assert len(plot.findall(".//{*}circle")) == len(answer.probes)


def test_a_noisy_number_is_measured_anew_and_alone(user, bisect):
    program = f"""{NOISY}
    import time
    print("metric: start=%r" % time.time()); time.sleep(0.02); print("metric: end=%r" % time.time())
    """
    answer = bisect([1, 1, 3], program, jobs=2)
    assert (answer.first_bad, answer.metric.noisy, answer.confidence > 0.99) == ("3.0", True, True)
    assert 2.5 < answer.metric.ratio < 3.6
    spans = sorted(
        (sample.numbers["start"], sample.numbers["end"], probe.version)
        for probe in answer.probes
        for sample in probe.samples
    )
    assert all(earlier[1] < later[0] for earlier, later in pairwise(spans))
    assert max(len(list(run)) for _, run in groupby(span[2] for span in spans)) <= 3 < len(spans)


def test_stored_timings_are_never_compared(user, index, bisect):
    timed = "import lib, time; print(f'metric: draw={lib.N + time.time() % 1} at={time.time()}')"
    bisect([1, 30], timed)
    started = time.time()
    again = repromatrix.bisect("r.py", package="lib", good="1.0", metric="draw", backend="venv")
    new = {x.numbers["draw"] for p in again.probes for x in p.samples if x.numbers["at"] > started}
    assert set() < {x for values in again.metric.values.values() for x in values} <= new


@pytest.mark.parametrize(
    ("name", "code"),
    [("time", "import time; time.sleep(0.2)"), ("memory", "kept = b'x' * (60 << 20)")],
)
def test_time_and_memory_are_built_in(bisect, name, code):
    answer = bisect(["", code], "import lib", metric=name)
    assert (answer.first_bad, answer.metric.ratio > 1.5) == ("2.0", True)


def test_two_steps_are_both_told(bisect):
    answer = bisect([1, 1, 2, 2, 2, 3])
    assert [(x.first_bad, x.bad) for x in answer.metric.jumps] == [("3.0", 2), ("6.0", 3)]
    assert answer.first_bad == "3.0" and "2 steps" in answer.summary and "6.0" in answer.summary


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        (range(10, 20), {}, "drifts slowly from 10 to 19"),
        ([4, 9, 4], {}, "does not differ between 1.0 and 3.0: it is 4 at both"),
        ([1, 2], {"metric": "drew"}, "Did you mean 'draw'?"),
        ([1, "N = None"], {}, "At 2.0, the last value of draw is not a number: 'None'"),
        ([1, "1 / 0"], {}, "2.0 fails: ZeroDivisionError"),
    ],
)
def test_with_no_one_step_to_blame_it_says_why(bisect, values, options, words):
    answer = bisect(values, **options)
    assert (answer.answered, answer.pin) == (False, None)
    assert words in answer.summary


def test_with_no_good_end_it_steps_back_and_nan_survives_json(bisect):
    answer = bisect([1, 1, "1 / 0", *["N = float('nan')"] * 3], good=None)
    assert (answer.last_good, answer.first_bad, answer.exact) == ("2.0", "4.0", False)
    assert json.loads(answer.model_dump_json())["metric"]["bad"] == "NaN"


def test_a_package_that_moved_with_the_date_may_be_what_changed_the_number(user, index):
    index.add("app", "1", "2018-01-10", requires=["lib"])
    index.add("app", "2", "2018-04-10", requires=["lib"])
    index.add_history("lib", ["N = 1", "N = 1", "N = 5", "N = 5"])
    user.write("r.py", EXACT)
    answer = repromatrix.bisect("r.py", package="app", good="1", metric="draw", backend="venv")
    assert (answer.confirmed, answer.pin) == (False, "lib<3.0")


def test_a_switch_is_reported_only_if_a_run_shows_that_it_helps(user, monkeypatch, bisect):
    class Lib(Framework):
        name = "lib"
        guest = user.write("guest.py", "")

        def switches(self, old, new):
            return [("IDLE", "1"), ("FLAGS", "--old")] * (str(new) == "3.0")

    monkeypatch.setitem(FRAMEWORKS, "lib", Lib())
    new = "import os; N = 1 if os.environ['FLAGS'] == '--own --old' else 2"
    answer = bisect([1, 1, new], env={"FLAGS": "--own"})
    assert answer.switches == ["FLAGS=--own --old"]
    assert answer.summary.endswith("FLAGS=--own --old undoes it.")


def test_a_variable_axis_is_held_where_the_number_moves_and_tried_as_a_switch(bisect):
    new = "import os; N = 1 if os.getenv('MODE') == 'old' else 2"
    answer = bisect([1, new], axis="env:MODE=unset,old,idle")
    assert (answer.first_bad, answer.switches) == ("2.0", ["MODE=old"])


def test_a_switch_is_found_among_the_options_that_the_release_lists(user, monkeypatch, bisect):
    class Lib(Framework):
        name = "lib"
        guest = user.write("guest.py", "")
        options = user.write(
            "options.py",
            """
            import lib
            def answer(question, _):
                fields = {"name": "mode", "others": [], "rank": 1, "may_cure": True}
                listed = [dict(fields, variable="MODE", default=lib.MODE)]
                return None if "vet" in question else listed
            """,
        )

    monkeypatch.setitem(FRAMEWORKS, "lib", Lib())
    code = "import os; MODE = '{}'; N = len(os.getenv('MODE', MODE))"
    assert bisect([code.format("old"), code.format("newer")]).switches == ["MODE=old"]
