"""Tell a reader, who has neither the study nor the reports folder, how to install a cell."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from repromatrix.report.rerun import PLACEHOLDER, checkouts_of, rerun_words
from repromatrix.results import CheckoutInfo, Result, Run
from repromatrix.study.axes import PYTHON
from repromatrix.text import one_line, shell_command


@dataclass(frozen=True)
class Install:
    """How to get the environment of the recommended cell."""

    lock_file: str | None
    """The lock's path in the reports folder. It is None where the lock alone is not enough."""
    command: str
    """With a lock, this runs beside a saved copy of it. Otherwise it runs in the study's folder."""
    notes: list[str]
    """Each is a sentence on what the command makes, or on what else is needed."""

    @property
    def saved_as(self) -> str:
        return PurePosixPath(self.lock_file or "").name


def has_local_packages(lock: str) -> bool:
    return " @ ./local/" in lock


def lock_is_enough(result: Result, lock: str) -> bool:
    """Tell whether uv can rebuild the result's packages from the lock's text alone."""
    return not (result.conda_packages or has_local_packages(lock))


def command_in_reports(result: Result, lock: str, lock_file: str) -> str:
    """Return the command for someone who ran the study, and is in its reports folder."""
    # The folder may hold a .venv of the user's own, so nothing in it is deleted.
    return _uv_command(result, lock, lock_file, ".venv", "--allow-existing")


def install_steps(run: Run, result: Result, lock: str, lock_file: str) -> Install | None:
    """Return the steps for a reader, or None if no command is known to rebuild the cell."""
    saved = PurePosixPath(lock_file)
    # A name of its own, so that making it afresh cannot destroy the reader's .venv.
    venv = f".venv-{saved.stem}"
    needs = checkout_statements(run, result)
    if lock_is_enough(result, lock):
        made = f"The command needs uv, and makes {venv} afresh each time."
        if result.hardware:
            made += f" The lock is for {one_line(result.hardware.platform, 60)}."
        command = _uv_command(result, lock, saved.name, venv, "--clear")
        return Install(lock_file, command, [made, *needs])
    if result.rerun[:2] != ["repromatrix", "run"]:
        return None
    flags = rerun_words(run, result)[2:]
    if any(PLACEHOLDER in flag for flag in flags):
        needs.append(f"Put your checkout in place of {PLACEHOLDER}.")
    return Install(None, shell_command(["repromatrix", "build", "--venv", venv, *flags]), needs)


def checkout_statements(run: Run, result: Result) -> list[str]:
    """Return a sentence for each checkout that the result needs besides its lock."""
    return list(map(_checkout_statement, checkouts_of(run, result)))


def _checkout_statement(checkout: CheckoutInfo) -> str:
    name = one_line(checkout.name, 80)
    what = f"the project {name}" if checkout.role == "project" else f"{name} on PYTHONPATH"
    words = f"You also need a checkout of {what}, which the lock does not hold."
    if not checkout.commit:
        return f"{words} Its commit was not recorded."
    words += f" The run used commit {one_line(checkout.commit, 64)[:12]}"
    if checkout.url:
        words += f" of {one_line(checkout.url)}"
    if checkout.folder:
        words += f" (folder {one_line(checkout.folder)})"
    return words + (", with edits that were not committed." if checkout.edited else ".")


def _uv_command(result: Result, lock: str, path: str, venv: str, if_it_exists: str) -> str:
    python = one_line(result.cell.get(PYTHON) or result.python or "", 40)
    lines = [line.strip() for line in lock.replace("\\\n", " ").splitlines()]
    requirements = [line for line in lines if line and not line.startswith(("#", "--"))]
    # A git or folder requirement has no hash, and uv would refuse the whole file.
    hashes = ["--require-hashes"] if all("--hash=" in line for line in requirements) else []
    create = ["uv", "venv", if_it_exists, *(["--python", python] if python else []), venv]
    # Without --python, uv would install into whichever environment is active.
    install = ["uv", "pip", "install", "--python", venv, *hashes, "--no-deps", "-r", path]
    return f"{shell_command(create)} && {shell_command(install)}"
