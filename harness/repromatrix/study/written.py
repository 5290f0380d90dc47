"""The study file that describes one job."""

import re
from dataclasses import fields, replace
from typing import Any

from repromatrix.study.axes import CPU, CUDA
from repromatrix.study.job import Job
from repromatrix.study.load import build_study
from repromatrix.study.schema import ReproSpec


def study_of(job: Job) -> dict[str, Any]:
    """Return the YAML document. It goes by the fields' names, so a new key needs nothing here."""
    repro = job.repro
    inside = re.compile(rf"(?<!git\+){re.escape(repro.folder.as_uri())}/")
    keys = repro.spec.model_dump(mode="json", exclude_defaults=True)
    # Flags and searches change the environment, and leave the same keys of the spec as they were.
    for field in (x for x in fields(job.environment) if x.name in ReproSpec.model_fields):
        value = getattr(job.environment, field.name)
        if value == field.default:
            keys.pop(field.name, None)
        elif isinstance(value, tuple):
            keys[field.name] = [inside.sub("./", text) for text in value]
        else:
            keys[field.name] = value
    dated = {"as_of": keys.pop("as_of")} if "as_of" in keys else {}
    axes = {axis: [value] for axis, value in job.cell.items() if (axis, value) != (CUDA, CPU)}
    return {**dated, "matrix": axes, "repros": {repro.name: keys}}


def as_written(job: Job) -> Job:
    """Return the job that `run` would make of its study."""
    folder = job.repro.folder
    (repro,) = build_study(study_of(job), folder, lambda *_: str(folder)).repros
    return Job(replace(repro, candidates=job.repro.candidates), job.cell, repro.environment)
