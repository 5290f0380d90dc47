"""How `reduce` and `bisect --reduce` run a reduction, and save its script."""

from pathlib import Path

from repromatrix.commands.shared.searching import experiment_in
from repromatrix.commands.shared.setup import OpenStudy
from repromatrix.listener import Listener
from repromatrix.report.folder import ReportFolder
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.reduce.answer import Reduction


def reduce_between(
    good: Trial | None,
    bad: Trial,
    opened: OpenStudy,
    space: SearchSpace,
    listener: Listener,
    budget: Budget,
    out: Path | None,
) -> Reduction:
    # The passes' libraries are slow to import, and most uses of `bisect` need none.
    from repromatrix.search.reduce.search import Reducing

    def check_name(name: str) -> None:
        if out:
            ReportFolder(out).check([name])

    with experiment_in(opened, listener, budget) as experiment:
        reducing = Reducing(space, experiment, opened.evaluator.attempts, listener, budget)
        answer = reducing.run(good, bad, check_name)
    if out and answer.script:
        folder = ReportFolder(out)
        answer.file = str(folder.write(answer.file_name, answer.script))
        folder.tidy()
        listener.say(f"The script: {answer.file}")
    return answer
