"""`repromatrix export`: write one cell as a folder for a bug report."""

from pathlib import Path

from repromatrix.commands.exporting.folder import write_export
from repromatrix.commands.shared.console import JsonFlag, print_json, say, show_progress
from repromatrix.commands.shared.flags import Out, shared_flags
from repromatrix.commands.shared.one_job import resolve_or_refuse, sole_plan
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.errors import HostError, InputError
from repromatrix.report.redact import Redactor
from repromatrix.report.remarks import departures_of
from repromatrix.results import Outcome
from repromatrix.study.flags import Selection
from repromatrix.system.process import map_in_parallel
from repromatrix.text import one_line


@shared_flags(without=("jobs", "executor"))
def export(
    selection: Selection, execution: Execution, out: Out = Path("export"), as_json: JsonFlag = False
) -> None:
    """Write a folder that reproduces one cell without repromatrix."""
    if selection.in_env:
        raise InputError(
            "an export needs a lock, and --in-env makes none. Save `pip freeze` from there, and "
            "start a study with `repromatrix init --from FILE`."
        )
    with show_progress() as progress, open_study(selection, execution, progress, out=out) as opened:
        plan = sole_plan(opened)
        job, source = plan.job, plan.job.repro.spec.source
        if out.exists() and any(out.iterdir()):
            raise InputError(f"--out: {out} is not empty. Name a new folder.")
        if job.repro.spec.resolve_only:
            raise InputError(f"{job.label} has nothing to export: it only resolves.")
        if source and not opened.checkouts.get(source):
            raise InputError(f"{job.label} needs its checkout. Give --source {source}=PATH.")
        resolved = resolve_or_refuse(opened.evaluator, plan)
        (evaluation,) = map_in_parallel(opened.evaluator.evaluate, [plan], 1, opened.stop)
        result = evaluation.result
        if result.outcome is Outcome.ERROR:
            raise HostError(result.reason)
        written = write_export(opened, evaluation, resolved.build, out)
    for departure in departures_of(result):
        say(f"not as asked: {departure}")
    for name, reason in written.left_out.items():
        say(f"left out {one_line(name)}: {reason}")
    for name in written.redacted:
        say(f"changed {one_line(name)}: private values were removed")
    if written.left_out:
        say("the export may fail without them; to take a file, name it under the repro's `files`")
    if Redactor().data(start := (out / "start.sh").read_text("utf-8")) != start:
        say("start.sh keeps a home folder or a host's name that the program is given; check it")
    if as_json:
        print_json(written.model_dump())
        return
    if caveat := written.caveat():
        print(f"{out}: {result.outcome} with the original files. {one_line(caveat, 2000)}")
    else:
        print(f"{out}: {result.outcome}.", end=" ")
    print(f"{out / 'run.sh'} runs it; README.md is the report's text.")
    print("It holds:")
    for name in written.files:
        remark = " (private values removed)" if name in written.redacted else ""
        print(f"  {one_line(name)}{remark}")
