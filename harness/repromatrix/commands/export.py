"""`repromatrix export`: write one cell as a folder for a bug report."""

import os
import re
import shlex
import shutil
import tempfile
from itertools import count
from pathlib import Path

from repromatrix.backends.build_context import BuildContext, render_context
from repromatrix.backends.local_packages import copy_local_packages
from repromatrix.backends.protocol import DEFINITION, BuildSpec
from repromatrix.commands.shared.console import JsonFlag, print_json, say, show_progress
from repromatrix.commands.shared.copies import Copied, Original, copy_redacted, files_in
from repromatrix.commands.shared.flags import Out, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redacted_files, redactor_for
from repromatrix.commands.shared.setup import Execution, OpenStudy, open_study, refusal, sole_plan
from repromatrix.errors import HostError, InputError, UnavailableError
from repromatrix.guest import GUEST
from repromatrix.inputs.files_read import FilesRead, find_files_read
from repromatrix.inputs.snapshot import Inputs
from repromatrix.report.departures import departures_of
from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.report.redact import Redactor, names_in
from repromatrix.resolve.local import FOLDER as LOCAL
from repromatrix.resolve.lock import PROJECT, hash_flags
from repromatrix.resolve.sources import Sources
from repromatrix.results import Outcome
from repromatrix.runner.attempt_folder import program_variables
from repromatrix.runner.evaluation import Evaluation, Unresolved
from repromatrix.secrets.addresses import CREDENTIALS, HIDDEN
from repromatrix.secrets.door import door, hide
from repromatrix.secrets.names import is_secret_name
from repromatrix.study.flags import Selection
from repromatrix.study.job import Job, Program
from repromatrix.system.process import map_in_parallel
from repromatrix.system.textfile import write_text
from repromatrix.text import one_line

_LOGIN = "\0"
_IN_THE_IMAGE = """
COPY {parts} /work/
{folders}CMD ["sh", "/work/start.sh"]
"""
_IN_THE_DEFINITION = """
%files
{copies}
%runscript
    # The image is read-only, so the program runs in a copy.
    copy=$(mktemp -d) && cp -R /work/. "$copy" && exec sh "$copy/start.sh"
"""

_Copy = tuple[str, Path, Original]
"""A folder of the export, the snapshot that goes there, and the user's folder behind that."""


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
        context = _build_context(resolved.build, opened.sources, opened.backend.capabilities.recipe)
        local = Path(tempfile.mkdtemp(dir=opened.backend.context.scratch))
        copy_local_packages(resolved.build, local, opened.backend.context)
        read = find_files_read(evaluation.dependencies, opened.copies.of_repro(job.repro), inputs)
        copies = _copies(job, inputs, resolved.build, opened, read)
        copies.append((LOCAL, local / LOCAL, Original(local / LOCAL, heeds_git=False)))
        copied = _write_folder(evaluation, resolved.build, inputs, copies, read, context, out)
    for departure in departures_of(result):
        say(f"not as asked: {departure}")
    for name, reason in copied.left_out.items():
        say(f"left out {one_line(name)}: {reason}")
    if copied.left_out:
        say("the export may fail without them; to take a file, name it under the repro's `files`")
    if Redactor().data(start := (out / "start.sh").read_text("utf-8")) != start:
        say("start.sh keeps a home folder or a host's name that the program is given; check it")
    files = list(files_in(out))
    if as_json:
        print_json(
            {
                "folder": str(out),
                "outcome": result.outcome,
                "files": files,
                "left_out": copied.left_out,
                "redacted": copied.changed,
                "departures": result.departures,
            }
        )
        return
    print(f"{out}: {result.outcome}. {out / 'run.sh'} runs it; README.md is the report's text.")
    print("It holds:")
    for name in files:
        print(f"  {one_line(name)}" + " (private values removed)" * (name in copied.changed))


def _build_context(build: BuildSpec, sources: Sources, recipe: str) -> BuildContext | None:
    try:
        return render_context(
            build.base, build.lock, build.project, sources, recipe, for_others=True
        )
    except (UnavailableError, HostError) as error:
        say(f"the export has no Dockerfile: {error}")
        return None


def _copies(
    job: Job, inputs: Inputs, build: BuildSpec, opened: OpenStudy, read: FilesRead
) -> list[_Copy]:
    repro, name, work = job.repro, inputs.script_name, str("work" / read.work)
    copies: list[_Copy] = []
    if inputs.work:
        folder = repro.project or repro.folder
        original = Original(folder, repro.spec.files, None if inputs.script else name)
        copies.append((work, inputs.work.path, original))
        if build.project:
            copies.append(("project", build.project.path, original))
    if inputs.script and repro.script:
        original = Original(repro.script.parent, () if inputs.work else repro.spec.files, name)
        copies.append(("repro" if inputs.work else work, inputs.script.path, original))
    if inputs.source and (checkout := opened.snapshots.checkout_of(repro)):
        original = Original(checkout.folder, heeds_git=not checkout.commit)
        copies.append(("source", inputs.source.path, original))
    named = [os.path.normpath(read.work / pattern) for pattern in repro.spec.files]
    rest = opened.snapshots.of_files(read.top, read.names)
    return [*copies, ("work", rest.path, Original(read.top, named))]


def _write_folder(
    evaluation: Evaluation,
    build: BuildSpec,
    inputs: Inputs,
    copies: list[_Copy],
    read: FilesRead,
    context: BuildContext | None,
    out: Path,
) -> Copied:
    job = evaluation.plan.job
    redactor = redactor_for([job]).keeping([*names_in(evaluation.result), *build.lock.versions])
    copied = Copied(left_out=dict(read.left_out))
    for name, path, original in copies:
        if path.exists():
            done = copy_redacted(path, original, out / name, redactor)
            copied.changed += [f"{name}/{file}" for file in done.changed]
            copied.left_out |= {f"{name}/{file}": why for file, why in done.left_out.items()}
    folders = [name for name in ("work", "source", "repro") if (out / name).exists()]
    files = {
        "requirements.txt": redactor.lock(build.lock.requirements()),
        "start.sh": _start_script(job.program(), inputs, read.work),
        "run.sh": _run_script(build),
    }
    files |= build.lock.build_files(each.name for each in build.lock.packages if each.from_source)
    files |= build.lock.build_files([PROJECT]) if build.project else {}
    scripts = ["start.sh"]
    if (inputs.script_name or "").endswith(".ipynb"):
        scripts.append(Path(shutil.copy(GUEST / "notebook.py", out / "run_notebook.py")).name)
    if context:
        files |= redacted_files(context, redactor)
    if DEFINITION in files:
        lines = "".join(f"    {name} /work/{name}\n" for name in (*scripts, *folders))
        files[DEFINITION] += _IN_THE_DEFINITION.format(copies=lines)
    elif context:
        lines = "".join(f"COPY {name} /work/{name}\n" for name in folders)
        dockerfile = files["Dockerfile"].removesuffix('CMD ["python"]\n')
        files["Dockerfile"] = dockerfile + _IN_THE_IMAGE.format(
            parts=" ".join(scripts), folders=lines
        )
        files[".dockerignore"] = ".venv\n"
    secrets = re.findall(r"\$\{(\w+):\?", files["start.sh"])
    held = sorted({*files_in(out), *files, "README.md"})
    files["README.md"] = _report(evaluation, build, redactor, held, copied, secrets)
    for name, text in files.items():
        write_text(out / name, text)
    (out / "run.sh").chmod(0o755)
    return copied


def _start_script(program: Program, inputs: Inputs, work: Path) -> str:
    name, argv, up = inputs.script_name, list(program.command), "../" * (len(work.parts) + 1)
    if name:
        runner = [f"{up}run_notebook.py"] * name.endswith(".ipynb")
        argv = [
            "python",
            *runner,
            f"{up}repro/{name}" if inputs.script and inputs.work else f"./{name}",
        ]
    lines = [
        "#!/bin/sh",
        "# Start the program, in an environment that is already active.",
        "set -eu",
    ]
    numbers = count(1)

    def quoted(word: str) -> str:
        """Quote a word, with a variable for the reader to set in the place of each secret."""
        first, *rest = (
            shlex.quote(part) if part else ""
            for part in word.replace(_LOGIN, f"{HIDDEN}@").split(HIDDEN)
        )
        asked = (f'"${{SECRET_{next(numbers)}:?set it yourself}}"{part}' for part in rest)
        return first + "".join(asked) or "''"

    lines.append('cd "$(dirname "$0")/work"')
    if work.parts:
        lines.append(f"cd {shlex.quote(f'./{work}')}")
    lines += [f"unset {variable}" for variable in sorted(program.unset)]
    for variable, value in program_variables(program, 0).items():
        if is_secret_name(variable):
            lines.append(f': "${{{variable}:?is a secret, so set it yourself}}"')
        else:
            lines.append(f"export {variable}={quoted(hide(_marking_logins(value)))}")
    if inputs.source:
        lines.append(f'export PYTHONPATH="$PWD/{up}source:$PWD/{up}source/src"')
    words = [_marking_logins(word) for word in (*argv, *program.args)]
    command = " ".join(map(quoted, door().document(words)))
    return "\n".join([*lines, f"exec {command}", ""])


def _marking_logins(text: str) -> str:
    """Mark where each address had a login, of which the door would leave no trace."""
    return CREDENTIALS.sub(lambda found: f"://{_LOGIN}" if found["login"] else found[0], text)


def _run_script(build: BuildSpec) -> str:
    lock = build.lock
    make = f"uv venv --no-project --allow-existing --python {lock.python} .venv"
    if lock.conda:
        specs = " \\\n  ".join(shlex.quote(f"{p.name}={p.version}={p.build}") for p in lock.conda)
        make = f"micromamba create --yes --no-deps --prefix ./.venv -c conda-forge \\\n  {specs}"
    install = "uv pip install --no-config --python .venv/bin/python --no-deps"
    steps = [([*hash_flags(lock.packages), "-r", "requirements.txt"], lock.install_flags())]
    steps += [(["./project"], lock.project_flags())] * bool(build.project)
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
                " ||\n  ".join(f"{install} {shlex.join([*step, *flags])}" for flags in tries)
                for step, tries in steps
            ),
            'PATH="$PWD/.venv/bin:$PATH" exec sh start.sh',
            "",
        ]
    )


def _report(
    evaluation: Evaluation,
    build: BuildSpec,
    redactor: Redactor,
    held: list[str],
    copied: Copied,
    secrets: list[str],
) -> str:
    result, job = evaluation.result, evaluation.plan.job
    spec, changed = job.repro.spec, copied.changed
    verdict = f"**{result.outcome}**: {escape(redactor.text(result.reason))}".removesuffix(": ")
    gpus = " --gpus all" * job.cell.wants_gpu
    blocks = [
        f"# {escape(result.repro)} on {escape(redactor.data(str(job.cell)))}",
        escape(redactor.text(spec.description)),
        verdict,
        *(f"**Not as asked:** {escape(redactor.text(each))}" for each in departures_of(result)),
    ]
    if result.hardware and result.finished:
        where = ", ".join(filter(None, (result.hardware.platform, result.hardware.gpu or "no GPU")))
        blocks.append(
            f"Seen on {result.finished:%Y-%m-%d}, with Python {result.python} on {escape(where)}."
        )
    blocks += ["## To reproduce", code_block("./run.sh")]
    if "Dockerfile" in held:
        blocks += ["or", code_block(f"docker build --tag repro .\ndocker run --rm{gpus} repro")]
    if DEFINITION in held:
        flags = "--containall" + " --nv" * bool(gpus)
        lines = f"apptainer build repro.sif {DEFINITION}\napptainer run {flags} repro.sif"
        blocks += ["or", code_block(lines)]
    needs = [f"the variable {name}" for name in spec.pass_env]
    needs += [f"the variable {name}" for name in secrets if name not in spec.pass_env]
    needs += [f"data at {mount.target}" for mount in job.repro.mounts]
    needs += [f"the Debian package {name}" for name in spec.apt]
    blocks += [f"It also needs {escape(redactor.data(', '.join(needs)))}."] * bool(needs)
    blocks += [f"Private values were removed from {escape(', '.join(changed))}."] * bool(changed)
    versions = "\n".join(f"{name}=={version}" for name, version in build.lock.versions.items())
    blocks += ["## Files", code_block("\n".join(held))]
    if left_out := [f"- {escape(name)}: {why}" for name, why in copied.left_out.items()]:
        blocks += ["These were left out, though the verdict was reached with them:"]
        blocks += ["\n".join(left_out)]
    blocks += ["## Packages", code_block(versions)]
    if log := evaluation.texts.get(result.files.get("log", "")):
        blocks += ["## Output", code_block(redactor.text(log))]
    return "\n\n".join(filter(None, blocks)) + "\n"
