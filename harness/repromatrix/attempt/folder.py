"""An attempt's own folder: what goes into it, and what is read from it afterwards."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from repromatrix import guest
from repromatrix.attempt.snapshot import Inputs
from repromatrix.cells import wants_gpu
from repromatrix.digest import digest
from repromatrix.plan.job import Job
from repromatrix.scratch import hold, remove_tree

GUEST = Path(guest.__file__).parent
_PROGRAMS = ("probe.py", "supervisor.py", "notebook.py")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")


@cache
def guest_version() -> str:
    return digest([(GUEST / name).read_text("utf-8") for name in (*_PROGRAMS, "probe.pth")])


def passed_variables(job: Job) -> dict[str, str]:
    return {name: os.environ[name] for name in job.repro.spec.pass_env if name in os.environ}


def default_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") * 4 // 5


class Attempt:
    def __init__(self, folder: Path, job: Job, inputs: Inputs, seed: int) -> None:
        self.folder = folder
        self.job = job
        self.inputs = inputs
        self.seed = seed
        self.aliases = {str(folder): "<attempt>"}
        """Paths that differ from run to run, and what to call them in results."""
        for name in ("home", "tmp", "record", "guest"):
            (folder / name).mkdir()
        for name in _PROGRAMS:
            shutil.copyfile(GUEST / name, folder / "guest" / name)
        # A lone script also finds its files in the working folder, as it does when run by hand.
        parts = {
            "repro": inputs.script,
            "work": inputs.work or inputs.script,
            "source": inputs.source,
        }
        for name, part in parts.items():
            if part:
                shutil.copytree(part.path, folder / name, symlinks=True)

    def write_order(
        self, root: str, prefix: str, *, memory: int | None, follows_harness: bool = True
    ) -> list[str]:
        """Give the supervisor's command. `root` is this folder as the cell sees it."""
        spec = self.job.repro.spec
        order = {
            "argv": self.argv(root, prefix),
            "prefix": prefix,
            "timeout": spec.time_limit,
            "survive": spec.pass_after if isinstance(spec.pass_after, float) else None,
            "await": spec.pass_after if isinstance(spec.pass_after, str) else None,
            "memory": memory,
            "follows_harness": follows_harness,
        }
        (self.folder / "order.json").write_text(json.dumps(order))
        return [f"{prefix}/bin/python", "-I", "-S", f"{root}/guest/supervisor.py", root]

    def argv(self, root: str, prefix: str) -> list[str]:
        spec, name = self.job.repro.spec, self.inputs.script_name
        if name is None:
            return [*spec.command, *spec.args]
        runner = [f"{root}/guest/notebook.py"] if name.endswith(".ipynb") else []
        script = f"{root}/{'repro' if self.inputs.script else 'work'}/{name}"
        return [f"{prefix}/bin/python", *runner, script, *spec.args]

    def variables(self, root: str, backends_own: Mapping[str, str]) -> dict[str, str]:
        """All that the program gets: nothing of the host's comes unasked."""
        spec = self.job.repro.spec
        variables = {
            "HOME": f"{root}/home",
            "TMPDIR": f"{root}/tmp",
            "USER": "repromatrix",
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "PYTHONFAULTHANDLER": "1",
            "MPLBACKEND": "Agg",
            **{name: os.environ[name] for name in _PROXIES if spec.network and name in os.environ},
            **backends_own,
            **program_variables(self.job, self.seed),
            **passed_variables(self.job),
            "REPROMATRIX_ATTEMPT": root,
            "REPROMATRIX_PROBE": f"{root}/guest/probe.py",
        }
        _prepend(variables, "PYTEST_PLUGINS", "_repromatrix_probe", ",")
        if self.inputs.source:
            has_src = any(name.startswith("src/") for name in self.inputs.source.files)
            _prepend(
                variables, "PYTHONPATH", f"{root}/source" + f":{root}/source/src" * has_src, ":"
            )
        return variables


def program_variables(job: Job, seed: int) -> dict[str, str]:
    spec = job.repro.spec
    variables = {
        "REPROMATRIX_DEVICE": "gpu" if wants_gpu(job.cell) else "cpu",
        "REPROMATRIX_SEED": str(seed),
        "PYTHONHASHSEED": str(seed),
        **({} if wants_gpu(job.cell) else {"CUDA_VISIBLE_DEVICES": ""}),
        **spec.env,
    }
    if spec.devices > 1 and not wants_gpu(job.cell):
        flag = f"--xla_force_host_platform_device_count={spec.devices}"
        _prepend(variables, "XLA_FLAGS", flag, " ")
    return variables


def _prepend(variables: dict[str, str], name: str, value: str, separator: str) -> None:
    variables[name] = separator.join(filter(None, (value, variables.get(name))))


@contextmanager
def new_attempt(scratch: Path, job: Job, inputs: Inputs, seed: int) -> Iterator[Attempt]:
    folder = Path(tempfile.mkdtemp(prefix="", dir=scratch))
    try:
        with hold(folder / "alive"):
            yield Attempt(folder, job, inputs, seed)
    finally:
        remove_tree(folder)
