"""Describe an export: as a record, and in its README.md, which is the text for a bug report."""

from repromatrix.backends.protocol import DEFINITION, DOCKERFILE, BuildSpec
from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.report.redact import Redactor
from repromatrix.report.remarks import departures_of
from repromatrix.results import Outcome, Record
from repromatrix.runner.evaluation import Evaluation
from repromatrix.text import listed


class Export(Record):
    folder: str
    """The folder that was written."""
    outcome: Outcome
    """The outcome of the exported job."""
    files: list[str]
    """The files in the folder."""
    left_out: dict[str, str]
    """Each file that was left out, with the reason."""
    redacted: list[str]
    """The files from which private values were removed."""
    departures: list[str]
    """How what ran differs from what was asked for."""

    def caveat(self) -> str:
        """Return why the outcome may not be the export's own, or "" if no file differs."""
        kinds = {"Changed": self.redacted, "Left out": list(self.left_out)}
        lists = [f"{kind}: {listed(names, 5)}." for kind, names in kinds.items() if names]
        opening = (
            "The export differs from the original files and was not run, so its outcome may differ."
        )
        return " ".join([opening, *lists]) if lists else ""


def readme(
    evaluation: Evaluation, build: BuildSpec, export: Export, redactor: Redactor, secrets: list[str]
) -> str:
    result, job = evaluation.result, evaluation.plan.job
    spec, held = job.repro.spec, sorted(export.files)
    caveat = export.caveat()
    outcome = f"**{result.outcome}**{' with the original files' if caveat else ''}"
    verdict = f"{outcome}: {escape(redactor.text(result.reason))}".removesuffix(": ")
    gpus, nv = (" --gpus all", " --nv") if job.cell.wants_gpu else ("", "")
    blocks = [
        f"# {escape(result.repro)} on {escape(redactor.data(str(job.cell)))}",
        escape(redactor.text(spec.description)),
        verdict,
        escape(caveat),
        *(f"**Not as asked:** {escape(redactor.text(each))}" for each in departures_of(result)),
    ]
    if result.hardware and result.finished:
        where = ", ".join(filter(None, (result.hardware.platform, result.hardware.gpu or "no GPU")))
        blocks.append(
            f"Seen on {result.finished:%Y-%m-%d}, with Python {result.python} on {escape(where)}."
        )
    blocks += ["## To reproduce", code_block("./run.sh")]
    if DOCKERFILE in held:
        blocks += ["or", code_block(f"docker build --tag repro .\ndocker run --rm{gpus} repro")]
    if DEFINITION in held:
        lines = f"apptainer build repro.sif {DEFINITION}\napptainer run --containall{nv} repro.sif"
        blocks += ["or", code_block(lines)]
    needs = [f"the variable {name}" for name in spec.pass_env]
    needs += [f"the variable {name}" for name in secrets if name not in spec.pass_env]
    needs += [f"data at {mount.target}" for mount in job.repro.mounts]
    needs += [f"the Debian package {name}" for name in spec.apt]
    if needs:
        blocks.append(f"It also needs {escape(redactor.data(', '.join(needs)))}.")
    if export.redacted:
        blocks.append(f"Private values were removed from {escape(', '.join(export.redacted))}.")
    versions = "\n".join(f"{name}=={version}" for name, version in build.lock.versions.items())
    blocks += ["## Files", code_block("\n".join(held))]
    if left_out := [f"- {escape(name)}: {why}" for name, why in export.left_out.items()]:
        blocks += ["These were left out, though the verdict was reached with them:"]
        blocks += ["\n".join(left_out)]
    blocks += ["## Packages", code_block(versions)]
    if log := evaluation.log:
        blocks += ["## Output", code_block(redactor.text(log))]
    return "\n\n".join(filter(None, blocks)) + "\n"
