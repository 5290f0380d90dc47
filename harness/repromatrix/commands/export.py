"""A folder for a bug report, which reproduces one cell without repromatrix."""

import shlex
import shutil
from pathlib import Path

from repromatrix.backends.docker.dockerfile import BuildContext, render_context
from repromatrix.backends.protocol import Recipe
from repromatrix.commands.one_job import sole_job
from repromatrix.commands.outputs import copy_redacted, redactor_for, write_context
from repromatrix.commands.workbench import Workbench
from repromatrix.errors import HostError, InputError
from repromatrix.inputs.snapshot import Inputs
from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.report.redact import is_secret_name
from repromatrix.results import Outcome
from repromatrix.runner.attempt import GUEST, program_variables
from repromatrix.runner.evaluator import Evaluation
from repromatrix.study.cells import describe, wants_gpu
from repromatrix.system.parallel import map_in_parallel

_IN_THE_IMAGE = """
COPY {parts} /work/
{folders}CMD ["sh", "/work/start.sh"]
"""


def export(bench: Workbench, out: Path) -> Evaluation:
    job = sole_job(bench)
    if out.exists() and any(out.iterdir()):
        raise InputError(f"--out: {out} is not empty. Name a new folder.")
    if job.repro.spec.resolve_only or not job.lockable:
        raise InputError(f"{job.label} has nothing to export: {job.reason or 'it only resolves'}.")
    if job.repro.spec.source and not bench.evaluator.checkouts.get(job.repro.spec.source):
        raise InputError(
            f"{job.label} needs its checkout. Give --source {job.repro.spec.source}=PATH."
        )
    (evaluation,) = map_in_parallel(bench.evaluator.evaluate, [job], 1, bench.tools.stop)
    if evaluation.result.outcome is Outcome.ERROR:
        raise HostError(evaluation.result.reason)
    recipe = evaluation.recipe or bench.evaluator.recipe(job)
    inputs, redactor = bench.evaluator.inputs(job.repro), redactor_for([job])

    parts = {"work": inputs.work or inputs.script, "source": inputs.source}
    parts["repro"] = inputs.script if inputs.work else None
    folders = {name: part for name, part in parts.items() if part}
    changed = [
        f"{name}/{file}"
        for name, part in folders.items()
        for file in copy_redacted(part, out / name, redactor)
    ]
    files = {
        "requirements.txt": recipe.lock.requirements(),
        "start.sh": _start_script(recipe, inputs),
        "run.sh": _run_script(recipe),
        "README.md": _report(evaluation, recipe, changed),
    }
    scripts = ["start.sh"]
    if (inputs.script_name or "").endswith(".ipynb"):
        scripts.append(Path(shutil.copy(GUEST / "notebook.py", out / "run_notebook.py")).name)
    if not recipe.lock.conda:
        context = render_context(recipe.job, recipe.lock, recipe.project, bench.tools.settings)
        copies = "".join(f"COPY {name} /work/{name}\n" for name in folders)
        dockerfile = context.dockerfile.removesuffix('CMD ["python"]\n')
        files |= context.files
        files["Dockerfile"] = dockerfile + _IN_THE_IMAGE.format(
            parts=" ".join(scripts), folders=copies
        )
        files[".dockerignore"] = ".venv\n"
    write_context(BuildContext(files, recipe.project), out, redactor)
    (out / "run.sh").chmod(0o755)
    return evaluation


def _start_script(recipe: Recipe, inputs: Inputs) -> str:
    spec, name = recipe.job.repro.spec, inputs.script_name
    argv = list(spec.command)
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
    for variable, value in program_variables(recipe.job, 0).items():
        if is_secret_name(variable):
            lines.append(f': "${{{variable}:?is a secret, so set it yourself}}"')
        else:
            lines.append(f"export {variable}={shlex.quote(value)}")
    if inputs.source:
        lines.append('export PYTHONPATH="$PWD/../source:$PWD/../source/src"')
    return "\n".join([*lines, f"exec {shlex.join([*argv, *spec.args])}", ""])


def _run_script(recipe: Recipe) -> str:
    lock = recipe.lock
    make = f"uv venv --no-project --allow-existing --python {lock.python} .venv"
    if lock.conda:
        specs = " \\\n  ".join(shlex.quote(f"{p.name}={p.version}={p.build}") for p in lock.conda)
        make = f"micromamba create --yes --no-deps --prefix ./.venv -c conda-forge \\\n  {specs}"
    install = "uv pip install --no-config --python .venv/bin/python --no-deps"
    steps = [
        ["--require-hashes", "-r", "requirements.txt"],
        *([["./project"]] if recipe.project else []),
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


def _report(evaluation: Evaluation, recipe: Recipe, changed: list[str]) -> str:
    result, spec = evaluation.result, recipe.job.repro.spec
    verdict = f"**{result.outcome}**: {escape(result.reason)}".removesuffix(": ")
    gpus = " --gpus all" * wants_gpu(result.cell)
    blocks = [
        f"# {escape(result.repro)} on {escape(describe(result.cell))}",
        escape(spec.description),
        verdict,
    ]
    if result.hardware and result.finished:
        where = ", ".join(filter(None, (result.hardware.platform, result.hardware.gpu or "no GPU")))
        blocks.append(
            f"Seen on {result.finished:%Y-%m-%d}, with Python {result.python} on {escape(where)}."
        )
    blocks += ["## To reproduce", code_block("./run.sh")]
    if not recipe.lock.conda:
        blocks += ["or", code_block(f"docker build --tag repro .\ndocker run --rm{gpus} repro")]
    needs = [f"the variable {name}" for name in spec.pass_env]
    needs += [f"data at {mount.target}" for mount in recipe.job.repro.mounts]
    needs += [f"the Debian package {name}" for name in spec.apt]
    blocks += [f"It also needs {escape(', '.join(needs))}."] * bool(needs)
    blocks += [f"Private values were removed from {escape(', '.join(changed))}."] * bool(changed)
    versions = "\n".join(f"{name}=={version}" for name, version in recipe.lock.versions.items())
    blocks += ["## Packages", code_block(versions)]
    if log := evaluation.texts.get(result.files.get("log", "")):
        blocks += ["## Output", code_block(log)]
    return "\n\n".join(filter(None, blocks)) + "\n"
