"""Run attempts in containers of one image."""

import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from repromatrix.backends.docker.dockerfile import PREFIX
from repromatrix.backends.docker.engine import LABEL, Engine
from repromatrix.cuda.gpus import Gpu
from repromatrix.errors import HostError, InputError
from repromatrix.resolve.lock import Lock
from repromatrix.resolve.sources import Toolbox
from repromatrix.runner.attempt import GUEST, Attempt, default_memory
from repromatrix.study.cells import wants_gpu
from repromatrix.system.folders import is_held

ROOT = "/attempt"


def gpu_request(style: str, gpus: Sequence[Gpu]) -> dict[str, Any]:
    """With no GPUs named, ask for all."""
    if style == "cdi":
        names = [str(gpu.index) for gpu in gpus] or ["all"]
        return {"Driver": "cdi", "DeviceIDs": [f"nvidia.com/gpu={name}" for name in names]}
    chosen = {"DeviceIDs": [gpu.uuid for gpu in gpus]} if gpus else {"Count": -1}
    return {"Capabilities": [["gpu"]], **chosen}


def remove_abandoned_containers(engine: Engine) -> None:
    with engine.client() as client:
        ours = {"label": [f"{LABEL}.host={socket.gethostname()}:{os.getuid()}"]}
        for container in client.api.containers(all=True, filters=ours):
            if not is_held(Path(container["Labels"][f"{LABEL}.owner"])):
                with suppress(OSError):  # another run got there first
                    client.api.remove_container(container["Id"], force=True)


class ContainerEnvironment:
    def __init__(self, tag: str, lock: Lock, tools: Toolbox, scratch: Path) -> None:
        self.name = tag
        self._minor = ".".join(lock.python.split(".")[:2])
        self._tools = tools
        self._scratch = scratch

    def run(self, attempt: Attempt, gpus: Sequence[Gpu]) -> None:
        # The engine caps the memory, so the supervisor need not.
        argv = attempt.write_order(ROOT, PREFIX, memory=None)
        with self._container(attempt, gpus, argv) as container:
            container.start()
            container.reload()
            while container.attrs["State"]["Running"]:
                self._tools.stop.wait(0.1)
                self._tools.stop.check()
                container.reload()
            state = container.attrs["State"]
            said = container.logs(tail=1).decode(errors="replace").strip()
        ending = attempt.folder / "ending.json"
        seen = json.loads(ending.read_bytes()) if ending.exists() else None
        if state["OOMKilled"] and (seen is None or seen.get("status")):
            seen = (seen or {"python": self._minor}) | {"how": "memory"}
            ending.write_text(json.dumps(seen))
            (attempt.folder / "log").touch()
        if seen is None:
            raise HostError(
                f"the container ended with no record ({said or state['ExitCode']}); the engine "
                "must run on this machine and be able to mount REPROMATRIX_CACHE"
            )

    def shell(self, attempt: Attempt, gpus: Sequence[Gpu], command: Sequence[str]) -> int:
        client = shutil.which("docker") or shutil.which("podman")
        if not client:
            raise InputError("a shell in a container needs the docker command. Install it.")
        terminal = {"stdin_open": True, "tty": sys.stdin.isatty()}
        with self._container(attempt, gpus, command, **terminal) as container:
            return subprocess.run(
                [client, "start", "--attach", "--interactive", container.id]
            ).returncode

    @contextmanager
    def _container(
        self, attempt: Attempt, gpus: Sequence[Gpu], argv: Sequence[str], **options: Any
    ) -> Iterator[Any]:
        engine, spec = self._tools.engine, attempt.job.repro.spec
        if wants_gpu(attempt.job.cell) and engine.gpu_request != "none":
            options["device_requests"] = [gpu_request(engine.gpu_request, gpus)]
        memory = spec.memory or default_memory()
        own = {}
        if spec.network and self._tools.settings.ca_bundle:
            own = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), "/build/ca-bundle.crt")
        attempt.aliases = {f"{ROOT}/": "<attempt>/", PREFIX: "<environment>"}
        with engine.client() as client:
            container = client.containers.create(
                self.name,
                entrypoint=list(argv),
                environment=attempt.variables(ROOT, own),
                working_dir=f"{ROOT}/work",
                mounts=self._mounts(attempt),
                # A rootless engine's root is already this user.
                user="0:0" if engine.is_rootless else f"{os.getuid()}:{os.getgid()}",
                network_mode=self._tools.settings.build_network if spec.network else "none",
                mem_limit=memory,
                memswap_limit=memory,
                shm_size="1g",
                labels={
                    f"{LABEL}.host": f"{socket.gethostname()}:{os.getuid()}",
                    f"{LABEL}.owner": str(self._scratch / "owner"),
                },
                **options,
            )
            try:
                yield container
            finally:
                container.remove(force=True)

    def _mounts(self, attempt: Attempt) -> list[Any]:
        hook = attempt.folder / "guest/probe.pth"
        shutil.copyfile(GUEST / "probe.pth", hook)
        site = f"{PREFIX}/lib/python{self._minor}/site-packages"
        mounts = [(attempt.folder, ROOT, True), (hook, f"{site}/_repromatrix_probe.pth", False)]
        for part in (attempt.folder / name for name in ("repro", "source", "guest")):
            if part.exists():
                mounts.append((part, f"{ROOT}/{part.name}", False))
        for mount in attempt.job.repro.mounts:
            if not os.path.isabs(mount.target):  # else the engine makes the mount point, as root
                point = attempt.folder / "work" / mount.target
                (point if mount.host.is_dir() else point.parent).mkdir(parents=True, exist_ok=True)
            mounts.append(
                (mount.host, str(PurePosixPath(ROOT, "work", mount.target)), mount.writable)
            )
        return [
            {"Type": "bind", "Source": str(host), "Target": target, "ReadOnly": not writable}
            for host, target, writable in mounts
        ]
