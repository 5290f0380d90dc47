"""An Apptainer image as an environment: the script that starts each attempt in it."""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from repromatrix.backends.apptainer.command import Apptainer, exec_line, mount_option
from repromatrix.backends.attempt_mounts import ROOT, Bind, attempt_mounts
from repromatrix.backends.build_context import PREFIX
from repromatrix.backends.host_process import run_supervisor
from repromatrix.backends.protocol import HAD_NETWORK, Attempt, BackendContext, BuildSpec, CellView
from repromatrix.cuda.gpus import Gpu, confining_variables
from repromatrix.executors.protocol import Allocation, ShellTask, Task, scheduler_variables

_CERTIFICATES = f"{ROOT}/ca-bundle.crt"


@dataclass(frozen=True)
class Built:
    """An image that has the environment, or a base image with the environment to mount in it."""

    image: Path
    mounted: Path | None = None
    """A folder, or the image file that holds it."""

    @property
    def mounts(self) -> list[str]:
        if self.mounted is None:
            return []
        inside = ["image-src=/environment"] if self.mounted.suffix == ".squashfs" else []
        return [mount_option(Bind(self.mounted, PREFIX), *inside)]


@dataclass(frozen=True)
class ApptainerTask(ShellTask):
    def run(self, allocation: Allocation) -> None:
        run_supervisor(
            ["bash", str(self.script)], _host_variables(allocation.gpus), allocation.stop
        )


class ApptainerEnvironment:
    def __init__(
        self, built: Built, spec: BuildSpec, apptainer: Apptainer, context: BackendContext
    ) -> None:
        self.name = str(built.mounted or built.image)
        self._built = built
        self._spec = spec
        self._apptainer = apptainer
        self._context = context

    @contextmanager
    def task(self, attempt: Attempt) -> Iterator[Task]:
        yield ApptainerTask(self._write_script(attempt))

    def shell(self, attempt: Attempt, gpus: Sequence[Gpu]) -> int:
        script = self._write_script(attempt)
        return subprocess.run(["bash", script], env=_host_variables(gpus)).returncode

    def _write_script(self, attempt: Attempt) -> Path:
        folder, program = attempt.folder, attempt.program
        script = folder / "start.sh"
        attempt.aliases = {PREFIX: "<environment>"}
        argv, variables = attempt.prepare(self._view(attempt))
        if script.exists():  # a job that a lost run sent may be reading it
            return script
        order = {
            "argv": argv,
            "variables": variables,
            "cwd": f"{ROOT}/{attempt.cwd}",
            "prefix": PREFIX,
            "wants_gpu": program.wants_gpu,
        }
        (folder / "launch.json").write_text(json.dumps(order))
        (folder / "container-tmp").mkdir(exist_ok=True)
        flags, lines = [shlex.quote(f"--workdir={folder}/container-tmp")], []
        if program.wants_gpu:
            flags.append("--nv")
        if not program.network:
            flags.append("$offline")
            lines.append(f'[ -n "$offline" ] || touch {shlex.quote(str(folder / HAD_NETWORK))}')
        launch = [argv[0], "-I", "-S", "-B", f"{ROOT}/guest/launch.py", f"{ROOT}/launch.json"]
        binds: list[Bind | str] = [
            *self._built.mounts,
            *attempt_mounts(attempt, self._spec.lock.minor),
        ]
        passed = scheduler_variables(wants_gpu=program.wants_gpu)
        from_node = "".join(f' ${{{name}+"{name}=${name}"}}' for name in passed)
        lines.append(exec_line(self._built.image, binds, flags, launch) + from_node)
        script.write_bytes(os.fsencode(self._apptainer.script("\n".join(lines))))
        return script

    def _view(self, attempt: Attempt) -> CellView:
        own, bundle = {}, self._context.sources.settings.ca_bundle
        if attempt.program.network and bundle:
            shutil.copyfile(bundle, attempt.folder / "ca-bundle.crt")
            own = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), _CERTIFICATES)
        if self._spec.base.cuda_libraries == "wheels":
            own["LD_LIBRARY_PATH"] = ""  # the image's own libraries must not shadow the wheels'
        # An ordinary user cannot count on cgroups, so the supervisor watches the memory.
        memory = self._context.memory_limit(attempt.program)
        return CellView(ROOT, PREFIX, f"{PREFIX}/bin/python", own, memory)


def _host_variables(gpus: Sequence[Gpu]) -> dict[str, str]:
    return {**os.environ, **confining_variables(gpus)}
