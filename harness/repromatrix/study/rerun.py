"""Spell the command that runs one job again."""

import os
from dataclasses import replace
from pathlib import Path

from repromatrix.resolve.addresses import local_path, read_address
from repromatrix.secrets.addresses import without_credentials
from repromatrix.study.axes import VARIABLE_KIND, axis_identity
from repromatrix.study.candidates import path_from
from repromatrix.study.cells import quote_value
from repromatrix.study.flags import Selection
from repromatrix.study.job import Job
from repromatrix.study.model import Study


def rerun_command(selection: Selection, study: Study, job: Job) -> list[str]:
    """Return the words of the command that runs this job alone."""
    words = ["repromatrix", "run"]
    if selection.target:
        words.append(os.path.relpath(selection.target))
    if study.file:
        words += ["--repro", job.repro.name]
    by_flag = {axis.name for axis in study.matrix.axes if axis.is_from_flag}
    for axis, value in job.cell.items():
        flag = "--only" if study.file and axis not in by_flag else "--axis"
        urls = {x: url for (a, x), url in job.repro.candidates.items() if a == axis_identity(axis)}
        if flag == "--axis" and value in urls:
            value = _as_typed(urls[value], value)
        elif flag == "--axis" and urls:
            # Beside a candidate a release gets other dependencies, so the axis must keep one.
            label, url = next(iter(urls.items()))
            for each in (value, _as_typed(url, label)):
                words += [flag, f"{axis}={quote_value(axis, each)}"]
            flag = "--only"
        words += [flag, f"{axis}={quote_value(axis, value)}"]
    for text in selection.requires:
        words += ["--with", _without_private_parts(text)]
    for file in selection.requirement_files:
        words += ["-r", os.path.relpath(file)]
    for flag, texts in (
        ("--extra", selection.extra if job.repro.project else ()),
        ("--group", selection.group if job.repro.project else ()),
        ("--exclude", [text for text in selection.exclude if "=" not in text]),
        ("--override", map(_without_private_parts, selection.override)),
        ("--build-constraint", selection.build_constraint),
        ("--bound", selection.bound),
    ):
        words += [word for text in texts for word in (flag, text)]
    for text in selection.env:
        if VARIABLE_KIND.prefix + text.partition("=")[0] not in job.cell:
            words += ["--env", text]
    for name in ("as_of", "expect", "timeout", "pass_after", "repeat", "in_env"):
        if value := getattr(selection, name):
            words += [f"--{name.replace('_', '-')}", str(value)]
    compared = {name for name, _ in job.repro.candidates}
    was_today = set(map(axis_identity, job.latest & by_flag)) - compared
    if was_today and job.environment.as_of == "release" and not selection.as_of:
        words += ["--as-of", "today"]  # as `latest` had it, and the version in its place would not
    if selection.project:
        words += ["--project", os.path.relpath(selection.project)]
    if job.repro.spec.source:
        words += ["--source", f"{job.repro.spec.source}=PATH_OR_GIT_URL"]
    if selection.try_unsupported:
        words.append("--try-unsupported")
    return [*words, "--", *selection.command] if selection.command else words


def _as_typed(url: str, label: str) -> str:
    """Return a candidate as a flag takes it, or a placeholder where that would tell too much."""
    path = local_path(url)
    return "PATH_OR_GIT_URL" if path and not path_from(Path.cwd(), path) else label


def _without_private_parts(requirement: str) -> str:
    """Remove an address's credentials, and give its path from the working folder."""
    address = read_address(requirement)
    if address is None:
        return requirement
    url = address.starting_from(Path.cwd()).location
    if not (path := local_path(url)):
        return without_credentials(requirement)
    place = "PATH_OR_GIT_URL" if address.is_git else os.path.join(".", os.path.relpath(path))
    return str(replace(address, location=place))
