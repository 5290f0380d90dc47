"""What a search can put into an attempt, and get back from it."""

from dataclasses import replace

import pytest

from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.guest.output import MOST_VALUES
from repromatrix.listener import Listener
from repromatrix.study.flags import Selection

pytestmark = pytest.mark.usefixtures("index")


def evaluate(backend="venv", **changes):
    """Evaluate the study's one job, as a command of its own would."""
    with open_study(Selection(), Execution(backend=backend), Listener()) as opened:
        (job,) = opened.jobs
        varied = replace(job, **changes).at(job.cell)
        return opened.evaluator.evaluate(opened.evaluator.plan(varied))


def test_a_metric_has_its_series_and_only_its_true_last_value(user):
    user.study(f"""
        for loss in (1, "?", 0.5): print("metric: loss=%s" % loss)
        print("metric: gone=0.5\\nmetric: gone=None never=[1 2] big=%d" % (2**63 + 1))
        for n in range({MOST_VALUES} + 5): print("metric: step=%d" % n)
        """)
    for cached in (False, True):
        done = evaluate()
        (sample,) = done.samples
        last = {"loss": "0.5", "big": "9223372036854775809", "step": f"{MOST_VALUES + 4}.0"}
        assert (done.result.cached, done.result.metrics, sample.metrics) == (cached, last, last)
        assert sample.unreadable == {"gone": "None", "never": "[1 2]"}
        assert sample.series["loss"] == ["1.0", "?", "0.5"]
        assert sample.series["step"] == [f"{n}.0" for n in range(MOST_VALUES)]
        assert not {"series", "unreadable"} & sample.model_dump().keys()
