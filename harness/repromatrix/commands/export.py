"""`repromatrix export`: write one cell as a folder for a bug report."""

import shlex
import shutil
from pathlib import Path

from repromatrix.backends.docker.dockerfile import BuildContext, render_context
from repromatrix.backends.protocol import BuildSpec
from repromatrix.commands.shared.console import JsonFlag, print_json, show_progress
from repromatrix.commands.shared.flags import Out, shared_flags
from repromatrix.commands.shared.outputs import (
    check_out_folder,
    copy_redacted,
    redactor_for,
    write_context,
)
from repromatrix.commands.shared.setup import Execution, open_study, refusal, sole_plan
from repromatrix.errors import HostError, InputError
from repromatrix.guest import GUEST
from repromatrix.inputs.snapshot import Inputs
from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.report.redact import is_secret_name
from repromatrix.results import Outcome
from repromatrix.runner.attempt_folder import program_variables
from repromatrix.runner.evaluation import Evaluation, Unresolved
from repromatrix.settings import Settings
from repromatrix.study.flags import Selection
from repromatrix.study.job import Program
from repromatrix.system.process import map_in_parallel

_IN_THE_IMAGE = """
COPY {parts} /work/
{folders}CMD ["sh", "/work/start.sh"]
"""


@shared_flags(without=("jobs", "executor"))
def export(
    selection: Selection, execution: Execution, out: Out = Path("export"), as_json: JsonFlag = False
) -> None:
    """Write a folder that reproduces one cell without repromatrix."""
    check_out_folder(out)
    if selection.in_env:
        raise InputError(
            "an export needs a lock, and --in-env makes none. Save `pip freeze` from there, and "
            "start a study with `repromatrix init --from FILE`."
        )
    with show_progress() as progress, open_study(selection, execution, progress, out=out) as opened:
        plan = sole_plan(opened.jobs, opened.evaluator)
        job, source = plan.job, plan.job.repro.spec.source
        if out.exists() and any(out.iterdir()):
            raise InputError(f"--out: {out} is not empty. Name a new folder.")
        if job.repro.spec.resolve_only:
            raise InputError(f"{job.label} has nothing to export: it only resolves.")
        if source and not opened.checkouts.get(source):
            raise InputError(f"{job.label} needs its checkout. Give --source {source}=PATH.")
        resolved = opened.evaluator.resolve(plan)
        if isinstance(resolved, Unresolved):
            raise refusal(job, resolved.outcome, resolved.reason)
        (evaluation,) = map_in_parallel(opened.evaluator.evaluate, [plan], 1, opened.stop)
        result = evaluation.result
        if result.outcome is Outcome.ERROR:
            raise HostError(result.reason)
        inputs = opened.snapshots.inputs(job)
        _write_folder(evaluation, resolved.build, inputs, opened.sources.settings, out)
    if as_json:
        print_json({"folder": str(out), "outcome": result.outcome})
    else:
        print(f"{out}: {result.outcome}. {out / 'run.sh'} runs it; README.md is the report's text.")


def _write_folder(
    evaluation: Evaluation, build: BuildSpec, inputs: Inputs, settings: Settings, out: Path
) -> None:
    job = evaluation.plan.job
    redactor = redactor_for([job])
    parts = {"work": inputs.work or inputs.script, "source": inputs.source}
    parts["repro"] = inputs.script if inputs.work else None
    folders = {name: part for name, part in parts.items() if part}
    changed = [
        f"{name}/{file}"
        for name, part in folders.items()
        for file in copy_redacted(part, out / name, redactor)
    ]
    files = {
        "requirements.txt": build.lock.requirements(),
        "start.sh": _start_script(job.program(), inputs),
        "run.sh": _run_script(build),
        "README.md": _report(evaluation, build, changed),
    }
    scripts = ["start.sh"]
    if (inputs.script_name or "").endswith(".ipynb"):
        scripts.append(Path(shutil.copy(GUEST / "notebook.py", out / "run_notebook.py")).name)
    if not build.lock.conda:
        context = render_context(build.base, build.lock, build.project, settings)
        copies = "".join(f"COPY {name} /work/{name}\n" for name in folders)
        dockerfile = context.dockerfile.removesuffix('CMD ["python"]\n')
        files |= context.files
        files["Dockerfile"] = dockerfile + _IN_THE_IMAGE.format(
            parts=" ".join(scripts), folders=copies
        )
        files[".dockerignore"] = ".venv\n"
    write_context(BuildContext(files, build.project), out, redactor)
    (out / "run.sh").chmod(0o755)


def _start_script(program: Program, inputs: Inputs) -> str:
    name, argv = inputs.script_name, list(program.command)
    if name:
        runner = ["../run_notebook.py"] * name.endswith(".ipynb")
        argv = [
            "python",
            *runner,
            f"../repro/{name}" if inputs.script and inputs.work else f"./{name}",
        ]
    lines = [
        "#!/bin/sh",
        "# Start the program, in an environment that is already active.",
        "set -eu",
    ]
    lines.append('cd "$(dirname "$0")/work"')
    lines += [f"unset {variable}" for variable in sorted(program.unset)]
    for variable, value in program_variables(program, 0).items():
        if is_secret_name(variable):
            lines.append(f': "${{{variable}:?is a secret, so set it yourself}}"')
        else:
            lines.append(f"export {variable}={shlex.quote(value)}")
    if inputs.source:
        lines.append('export PYTHONPATH="$PWD/../source:$PWD/../source/src"')
    return "\n".join([*lines, f"exec {shlex.join([*argv, *program.args])}", ""])


def _run_script(build: BuildSpec) -> str:
    lock = build.lock
    make = f"uv venv --no-project --allow-existing --python {lock.python} .venv"
    if lock.conda:
        specs = " \\\n  ".join(shlex.quote(f"{p.name}={p.version}={p.build}") for p in lock.conda)
        make = f"micromamba create --yes --no-deps --prefix ./.venv -c conda-forge \\\n  {specs}"
    install = "uv pip install --no-config --python .venv/bin/python --no-deps"
    steps = [
        ["--require-hashes", "-r", "requirements.txt"],
        *([["./project"]] if build.project else []),
    ]
    return "\n".join(
        [
            "#!/bin/sh",
            "# Install the locked packages in ./.venv, and start the program.",
            "set -eu",
            'cd "$(dirname "$0")"',
            "command -v uv >/dev/null || { echo 'This needs uv: pip install uv' >&2; exit 127; }",
            "unset PYTHONPATH LD_LIBRARY_PATH",
            make,
            *(
                " ||\n  ".join(
                    f"{install} {shlex.join([*step, *flags])}" for flags in lock.install_flags()
                )
                for step in steps
            ),
            'PATH="$PWD/.venv/bin:$PATH" exec sh start.sh',
            "",
        ]
    )


def _report(evaluation: Evaluation, build: BuildSpec, changed: list[str]) -> str:
    result, job = evaluation.result, evaluation.plan.job
    spec = job.repro.spec
    verdict = f"**{result.outcome}**: {escape(result.reason)}".removesuffix(": ")
    gpus = " --gpus all" * job.cell.wants_gpu
    blocks = [
        f"# {escape(result.repro)} on {escape(str(job.cell))}",
        escape(spec.description),
        verdict,
    ]
    if result.hardware and result.finished:
        where = ", ".join(filter(None, (result.hardware.platform, result.hardware.gpu or "no GPU")))
        blocks.append(
            f"Seen on {result.finished:%Y-%m-%d}, with Python {result.python} on {escape(where)}."
        )
    blocks += ["## To reproduce", code_block("./run.sh")]
    if not build.lock.conda:
        blocks += ["or", code_block(f"docker build --tag repro .\ndocker run --rm{gpus} repro")]
    needs = [f"the variable {name}" for name in spec.pass_env]
    needs += [f"data at {mount.target}" for mount in job.repro.mounts]
    needs += [f"the Debian package {name}" for name in spec.apt]
    blocks += [f"It also needs {escape(', '.join(needs))}."] * bool(needs)
    blocks += [f"Private values were removed from {escape(', '.join(changed))}."] * bool(changed)
    versions = "\n".join(f"{name}=={version}" for name, version in build.lock.versions.items())
    blocks += ["## Packages", code_block(versions)]
    if log := evaluation.texts.get(result.files.get("log", "")):
        blocks += ["## Output", code_block(log)]
    return "\n\n".join(filter(None, blocks)) + "\n"
