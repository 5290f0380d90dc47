"""What counts as the same results, on made-up runs."""

from datetime import UTC, datetime
from itertools import count
from types import SimpleNamespace

import pytest

from repromatrix.results import Outcome, Result, Sample
from repromatrix.search.port.proof.comparison import Findings
from repromatrix.search.port.proof.transcript import Transcript
from repromatrix.study.job import STDERR, STDOUT


def bar(percent, postfix=""):
    return f"\r{percent:3}%|█ | {percent}/100 [00:00<00:01, 9it/s{postfix}]"


@pytest.fixture
def run(tmp_path):
    numbers = count()

    def run(out="", err="", *, tests=None, stopped=False, version="1.24.4", **series):
        files = {name: tmp_path / str(next(numbers)) for name in (STDOUT, STDERR)}
        files[STDOUT].write_text(out + "\n" * (not stopped), newline="")
        files[STDERR].write_text(err + "\n", newline="")
        result = Result(
            repro="r",
            cell={},
            outcome=Outcome.PASS,
            tests=tests or {},
            packages={"numpy": version},
            python="3.11.7",
            seconds=5,
            finished=datetime(2027, 1, 1, tzinfo=UTC),
        )
        sample = Sample(
            outcome=Outcome.PASS, series={k: list(map(repr, x)) for k, x in series.items()}
        )
        observed = [SimpleNamespace(how="survived" if stopped else "exited")]
        return Transcript(
            SimpleNamespace(result=result, samples=[sample], observed=observed, files=files)
        )

    return run


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[1.0, 2, True, 'a']", "[np.float64(1.0), np.int64(2), np.True_, np.str_('a')]"),
        ("DeviceArray(0.5, dtype=float32)", "Array(0.5, dtype=float32)"),
        ("array([0, ..., 9])", "array([0, ..., 9], shape=(2000,))"),
        ("loss 0.17058134", "loss 0.17058137"),
        ("loss 0.1700", "loss 0.1699"),
        ("loss nan", "loss NaN"),
        ("[0.5        0.25\n 0.12500001]", "[0.5   0.25  0.125]"),
        ("[1.0e+00 1.2e-08]", "[ 1.0e+00 -3.1e-09]"),
        ("max error 1.19e-07", "max error 2.38e-07"),
        ("<a.b.Model object at 0x7f01>", "<a._c.Model object at 0x55aa>"),
        ("<environment>/lib/python3.8/x.py", "<environment>/lib/python3.13/x/y.py"),
        ("numpy 1.24.4", "numpy 2.3.0"),
        ("epoch 1 (0.1s) loss 0.3", "epoch 1 (2.4s) loss 0.3"),
        ("done in 950 ms", "done in 1.2 s"),
        ("time: 0.01", "time: 0.02"),
        ("1200 samples/s", "3400 samples/s"),
        ("2027-01-01 10:00:00,123 start", "2027-01-01 10:03:00,456 start"),
        ("runs/20270101-100000/model", "runs/20270101-100312/model"),
        (
            "\r 50%|█ | 1/2 [00:00<00:01, 9it/s]\r100%|██| 2/2 [00:00<00:00, 9it/s]",
            "\r100%|██| 2/2 [00:07<00:00, 3s/it]",
        ),
        ("Name: a, dtype: object", "Name: a, dtype: str"),
        ("Int64Index([1], dtype='int64')", "Index([1], dtype='int64')"),
        ("tensor(0.5, grad_fn=<MeanBackward>)", "tensor(0.5, grad_fn=<MeanBackward0>)"),
        ("Array(0.5, dtype=float32)", "Array(0.5, dtype=float32, weak_type=True)"),
        ("[CpuDevice(id=0)] <class 'a._x.B'>", "[cpu:0] <class 'a._y.B'>"),
        ("memory: 120 MB, RSS (MiB): 12", "memory: 131 MB, RSS (MiB): 14"),
        ("x.py:3: FutureWarning: soon\ngone in 2.0\n  warn(1)", ""),
        ("\r1/2 [===>....] - ETA: 1s - loss: 0.7\r2/2 loss: 0.3", "\r2/2 loss: 0.3"),
        (f"{bar(0)}a 1.5\na 2.5\n{bar(100)}", f"{bar(0)}a 1.5\n{bar(50)}a 2.5\n{bar(100)}"),
        (bar(0) + bar(90, ", loss=0.2") + "\r  \r", bar(0) + bar(70, ", loss=0.3") + "\r  \r"),
        ("", "x.py:3: FutureWarning: soon\n  warn(1)\nWARNING:absl:no GPU"),
    ],
)
def test_what_only_tells_of_the_setting_is_no_difference(run, old, new):
    found = Findings([run(f"result 7\n{old}")], run(f"result 7\n{new}", version="2.3.0"))
    assert (found.differences, found.same) == ([], True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("accuracy 0.97", "accuracy 0.98"),
        ("loss 0.17058", "loss 0.17068"),
        ("1000000 rows", "1000001 rows"),
        ("0.5", "-0.5"),
        ("0.5", "nan"),
        ("rate 1e-09", "rate 5e-09"),
        ("error 1e-15", "error 1e-07"),
        ("[1000000, 0.5]", "[1000000, 0.6]"),
        ("dtype=float64", "dtype=float32"),
        ("cat", "dog"),
        ("a b", "a b c"),
        ("speed 3.2 m/s", "speed 3.9 m/s"),
        ("period 2.00607 s", "period 2.50713 s"),
        ("fall time: 45.2", "fall time: 40.1"),
        ("it took 3 iterations", "it took 4 iterations"),
        ("eta=0.5", "eta=0.6"),
        ("RSS: 12.5", "RSS: 14.1"),
        ("diffusion 1e-8", "diffusion 9e-8"),
        ("[epoch 1] lr 1e-7 loss 2.5", "[epoch 1] lr 3e-7 loss 2.5"),
        ("max 3 min 1", "max 4 min 1"),
        ("1.2 seconds loss 0.31", "1.2 seconds loss 0.45"),
        ("2020-01-01 10:00:00", "2020-01-01 11:00:00"),
        (
            "100%|██| 2/2 [00:00<00:00, 9it/s, loss=0.3]",
            "100%|██| 2/2 [00:00<00:00, 9it/s, loss=0.4]",
        ),
    ],
)
def test_a_result_that_moved_is_a_difference(run, old, new):
    found = Findings([run(f"start\n{old}")] * 2, run(f"start\n{new}"))
    assert found.same is False
    assert found.differences[0].startswith("Line 2 of the output was ")


@pytest.mark.parametrize("stream", ["out", "err"])
@pytest.mark.parametrize(
    "text",
    [
        "\rloss 0.9\rloss 0.{}\rdone",
        bar(0) + bar(40, ", loss=0.{}"),
        bar(100, ", loss=0.{}") + "\r      \r",
        bar(0) + "INFO:root:loss 0.{}\n" + bar(100),
        bar(0) + "\n" + bar(0, ", loss=0.{}") + "\x1b[A\n\r   \x1b[A" + bar(100),
        "\r100it [00:00, 9it/s, loss=0.{}]",
        "WARNING:root:loss 0.{}",
        "DEBUG:root:loss 0.{}",
    ],
)
def test_a_result_counts_beside_a_bar_under_another_line_and_at_any_level(run, stream, text):
    old, new = (run(**{stream: f"lr 0.1\n{text.format(x)}"}) for x in (3, 4))
    assert Findings([old], old).same is True
    assert Findings([old, old], new).same is False


@pytest.mark.parametrize("text", ["loss (0.{})", "check PASSED with 0.{}", "{} errors in 90 rows"])
def test_what_a_test_prints_is_not_taken_for_the_runners_report(run, text):
    old, new = (run(text.format(x), tests={"t": "passed"}) for x in (3, 4))
    assert Findings([old], new).same is False


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("labels [1, 2, 3]", "labels [1, 2]", False),
        ("the class is cat", "the class is dog", False),
        ("found 3\nfound 4", "found 3", False),
        ("loss 0.5", "", None),
        ("WARNING:lib:gone in 2.0\nloaded in 0.5 s", "", True),
    ],
)
def test_a_logged_result_cannot_change_its_form_unseen(run, old, new, same):
    found = Findings([run("lr 0.1", old)], run("lr 0.1", new))
    assert found.same is same
    assert same is not None or "`loss 0.5`, and is no longer there" in found.compared


def test_noise_does_not_hide_a_move_that_is_far_larger(run):
    def scoring(accuracy):
        return run(f"lr 0.01 decay 0.5\naccuracy {accuracy}", tests={"t": "passed"})

    olds = [scoring(x) for x in (0.91, 0.92, 0.93)]
    assert Findings(olds, scoring(0.89)).same is True
    found = Findings(olds, scoring(0.1))
    assert found.same is None
    assert "is now `accuracy 0.1`. It varies between old runs, but by far less." in found.compared


def test_words_alone_are_said_to_be_so(run):
    assert "words alone" in Findings([run("Done")], run("Done")).compared
    assert "words alone" not in Findings([run("Done 3")], run("Done 3")).compared


def test_a_long_line_is_quoted_as_it_was_spelt_so_that_it_can_be_redacted(run):
    old, new = (run(f"{'word ' * 30}/home/ada/a-b.txt {x}") for x in (1, 2))
    assert "`… word word word /home/ada/a-b.txt 2 …`" in Findings([old], new).differences[0]


def test_a_difference_names_the_first_place_and_both_values(run):
    old = run("a\nb 1\nc 2\nd", loss=[0.5, 0.4, 0.3], gone=[1.0])
    new = run("a\nb 3\nc 4", loss=[0.5, 0.45, 0.3])
    assert Findings([old], new).differences == [
        "Value 2 of the metric loss was `loss=0.4`, and is now `loss=0.45`.",
        "Value 1 of the metric gone was `gone=1.0`, and is no longer there.",
        "Line 2 of the output was `b 1`, and is now `b 3`. 2 later lines moved too.",
    ]


def test_on_standard_error_only_what_both_runs_logged_counts(run):
    old = run(err="No GPU found. (Set LEVEL=0)\nI0101 10:00:00.1 77 a.py:3] loss 0.25\nbest: cat")
    same = run(err="I0101 11:00:00.9 78 a.py:4] loss 0.25\nBuilding the font cache\nbest: cat")
    assert Findings([old], same).same is True
    for moved in ("I0101 11:00:00.9 78 a.py:4] loss 0.35", "best: dog"):
        assert Findings([old], run(err=moved)).same is False


@pytest.mark.parametrize(
    ("out", "err"), [("", ""), ("took 0.5s\nnumpy 1.24.4", ""), ("", "No GPU. (Set LEVEL=0)")]
)
def test_with_nothing_to_go_by_there_is_no_verdict(run, out, err):
    found = Findings([run(out, err)], run(out, err))
    assert found.same is None
    assert found.compared.startswith("Nothing could be compared")


def test_only_the_tokens_that_vary_are_masked(run):
    olds = [run("run 3fa9c sum 0.25 mean 0.5 id 17"), run("run bb10 sum 0.25 mean 0.5 id 90")]
    assert Findings(olds, run("run 7 sum 0.25 mean 0.5 id 4")).differences == []
    olds = [run("id 17 sum 0.25"), run("id 90 sum 0.25")]
    assert Findings(olds, run("id 4 sum 0.25")).same is True
    assert Findings(olds, run("id 4 sum 0.35")).same is False


def test_a_curve_that_is_all_noise_proves_nothing_but_may_still_break(run):
    def curve(*losses):
        return run("\n".join(f"step {n} lr 0.01 loss {x}" for n, x in enumerate(losses)))

    olds = [curve(0.9, 0.5, 0.3, 0.1), curve(0.8, 0.6, 0.2, 0.1)]
    found = Findings(olds, curve(0.7, 0.4, 0.35, 0.2))
    assert found.same is None
    assert "Seed it" in found.compared
    assert Findings(olds, curve(0.7, 0.4, "nan", "nan")).same is False


def test_jitter_between_old_runs_does_not_hide_a_large_move(run):
    olds = [run(loss=[0.500001]), run(loss=[0.500002])]
    assert Findings(olds, run(loss=[0.50002])).same is True
    assert Findings(olds, run(loss=[0.6])).same is False


def test_rounding_that_grows_is_told_from_a_change_that_starts_late(run):
    def apart(*parts):
        return Findings([run(loss=[0.5] * len(parts))], run(loss=[0.5 * (1 + x) for x in parts]))

    little = apart(0, 1e-7, 2e-6, 3e-5, 2.01e-4)
    assert little.same is True
    assert "Rounding grows along a curve, to 0.02%." in little.compared
    much = apart(0, 1e-7, 2e-6, 3e-5, 2e-4, 3e-3, 0.05)
    assert much.same is False
    assert "rounding that grows" in much.differences[0]
    assert "4.8%" in much.differences[0]
    for late in (apart(0, 1e-7, 2e-6, 0.05), apart(0, 0, 0, 2.01e-4)):
        assert late.same is False
        assert "rounding" not in late.differences[0]


def test_of_stopped_runs_only_the_common_start_counts(run):
    old = run("a 1.5\na 2.5\na 3.", stopped=True, loss=[1.5, 2.5], tests={"t": "passed"})
    longer = run("a 1.5\na 2.5\na 3.5\nb\n", stopped=True, loss=[1.5, 2.5, 3.5], late=[1.0])
    assert Findings([old], longer).same is Findings([longer], old).same is True
    assert Findings([old], run("a 1.5\na 2.6\n", stopped=True)).same is False
    assert Findings([old], run("a 1.5", loss=[1.5, 2.5], tests={"t": "passed"})).same is False
    assert Findings([old], run("", stopped=True)).same is None


def test_a_lost_or_newly_skipped_test_is_a_difference(run):
    old = {"a": "passed", "b": "passed", "c": "skipped", "d[1.0]": "passed", "e": "xfailed"}
    new = {"b": "skipped", "c": "passed", "d[x0]": "passed", "e": "xpassed", "f": "failed"}
    assert Findings([run(tests=old)], run(tests=new)).differences == [
        "The test a passed, and no longer runs.",
        "The test b passed, and is now skipped.",
        "The test f did not exist, and now failed.",
    ]


def test_a_run_that_was_too_long_to_keep_is_not_called_the_same(run):
    cut = run("a 1.5\na 2\n[70 bytes left out]")
    assert Findings([cut], cut).same is None


def test_steady_settings_do_not_make_up_for_metrics_that_are_noise(run):
    first, second, third = (run("lr 0.01 decay 0.5", loss=[x]) for x in (0.3, 0.4, 0.5))
    assert Findings([first, second], third).same is None
    first, second, third = (run(f"total 42\nid {x}") for x in ("a1-b2", "c3-d4", "e5-f6"))
    assert Findings([first, second], third).same is True


def test_a_number_of_thousands_of_digits_is_compared_exactly(run):
    assert Findings([run("1" * 19_000)], run("1" * 18_999 + "2")).same is False


def test_a_new_first_line_does_not_hide_the_common_start_of_stopped_runs(run):
    old = run("step=1, return=13.5\n", stopped=True)
    new_line = "Line 1 of the output is new: `no warp`."
    for value, more in (("13.5", ""), ("14.5", " 1 later line moved too.")):
        new = run(f"no warp\nstep=1, return={value}\n", stopped=True)
        assert Findings([old, old], new).differences == [new_line + more]
