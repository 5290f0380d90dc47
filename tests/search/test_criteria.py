"""A criterion other than a steady failure can steer a search, and its samples are kept."""

from repromatrix.commands.shared.searching import start_search
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.listener import Listener
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.history import Ends, History, release_steps, releases_between
from repromatrix.study.flags import Selection


class MeanOfThree:
    def judge(self, samples):
        if len(samples) < 3:
            return None
        mean = sum(float(sample.metrics["n"]) for sample in samples) / len(samples)
        return Status.BAD if mean > 5 else Status.GOOD


def test_a_criterion_gets_as_many_samples_as_it_asks_for(user, index):
    index.add_history("lib", ["N = 0"] * 3 + ["N = 10"] * 2)
    user.study(
        "import lib, os; print('metric: n=%d' % (lib.N * int(os.environ['REPROMATRIX_SEED'])))"
    )
    with open_study(Selection(), Execution(backend="venv"), Listener()) as opened:
        space, trials = start_search(opened, Listener())
        releases = releases_between("lib", Ends("1.0", "5.0"), opened.sources)
        steps = release_steps(releases, lambda x: space.plan(space.cells[0] | {"lib": x}))
        history = History(steps, trials, of_releases=True)
        assert history.has_good_and_bad_ends(MeanOfThree())
        assert steps[history.search(MeanOfThree()).first_bad].label == "4.0"
    assert [sample.metrics["n"] for sample in history.samples[3]] == ["0.0", "10.0", "20.0"]


def test_an_answer_lists_the_samples_of_each_probe(user, index):
    index.add_history("lib", ["", "1 / 0"])
    user.study("import os; print('metric: seed=' + os.environ['REPROMATRIX_SEED']); import lib")
    answer = user.json("bisect", "--package=lib", "--good=1.0", "--repeat=2", "--backend=venv")
    samples = answer["probes"][1]["samples"]
    assert [(x["outcome"], x["metrics"]["seed"]) for x in samples] == [
        ("fail", "0.0"),
        ("fail", "1.0"),
    ]
