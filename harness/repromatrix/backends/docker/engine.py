"""The container engine, through the Docker SDK. Its errors leave here as ours."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from repromatrix.backends.build_access import is_loopback
from repromatrix.backends.docker import podman
from repromatrix.errors import HostError, UnavailableError
from repromatrix.settings import Settings, Source
from repromatrix.system.process import Stop

if TYPE_CHECKING:
    from docker import DockerClient

LABEL = "org.repromatrix"
TOOLKIT_REMEDY = "install the NVIDIA Container Toolkit and restart the engine, or use venv"
_GONE = re.compile("manifest unknown|not found|not exist|HTTP 404|StatusCode: 404")
_REMEDIES = {
    "invalid mount config": "set REPROMATRIX_CACHE to a local folder that the engine can read",
    'could not select device driver "cdi"': (
        "install the NVIDIA Container Toolkit and set gpu_request to auto; "
        "before Docker 28.2, CDI is off unless daemon.json has the feature cdi"
    ),
    "could not select device driver": TOOLKIT_REMEDY,
    "failed to discover GPU vendor": TOOLKIT_REMEDY,
    "unresolvable CDI devices": (
        "install the NVIDIA Container Toolkit, and run "
        "`nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`"
    ),
    "bpf_prog_query": (
        "for a rootless engine, run "
        "`sudo nvidia-ctk config --set nvidia-container-cli.no-cgroups --in-place`, or set up CDI"
    ),
    "driver/library version mismatch": "the driver was updated while it was loaded, so reboot",
    "driver not loaded": "load NVIDIA's driver, and check it with nvidia-smi",
    "unsatisfied condition: cuda": "update the driver, or set cuda_libraries to wheels",
    "no space left": "free some disk, for instance with `repromatrix gc`",
}


class EngineError(HostError):
    """A call to the engine failed."""

    def __init__(self, said: str) -> None:
        self.said = said
        self.remedy = next((fix for sign, fix in _REMEDIES.items() if sign in said), None)
        remedy = self.remedy or "check that it runs, then rerun"
        super().__init__(f"the container engine failed ({said}); {remedy}")

    def __reduce__(self) -> tuple[type["EngineError"], tuple[str]]:
        return EngineError, (self.said,)  # a Slurm node pickles what it raises


class Engine:
    def __init__(self, settings: Settings, stop: Stop) -> None:
        self._settings = settings
        self._stop = stop
        self._per_thread = threading.local()

    @contextmanager
    def client(self) -> Iterator["DockerClient"]:
        import docker
        import requests
        import urllib3

        from repromatrix.backends.docker.credentials import Credentials

        try:
            if not hasattr(self._per_thread, "client"):  # the SDK is not thread-safe
                client: Any = docker.from_env(timeout=600)
                # The built-in templates use only images that have been pulled already.
                credentials = Credentials(builds_may_pull=bool(self._settings.templates))
                client.api._auth_configs = self._per_thread.credentials = credentials
                self._per_thread.client = client
            yield self._per_thread.client
        except (
            docker.errors.DockerException,
            requests.RequestException,
            urllib3.exceptions.HTTPError,
        ) as error:
            raise EngineError(str(getattr(error, "explanation", None) or error)) from None

    @cached_property
    def version(self) -> dict[str, Any] | None:
        """The engine's description of itself, or None where no engine answers."""
        import docker

        try:
            with closing(docker.from_env(timeout=10)) as client:
                return dict(client.version())
        except (docker.errors.DockerException, OSError):
            return None

    @cached_property
    def info(self) -> dict[str, Any]:
        with self.client() as client:
            return dict(client.info())

    @property
    def is_podman(self) -> bool:
        return "podman" in str(self.version).lower()

    @property
    def is_on_wsl(self) -> bool:
        return "microsoft" in self.info.get("KernelVersion", "").lower()

    @property
    def is_rootless(self) -> bool:
        return "rootless" in str(self.info.get("SecurityOptions"))

    @property
    def shares_loopback(self) -> bool:
        """Whether the network `host` is this machine's, and not a namespace's or a VM's."""
        is_desktop = "Docker Desktop" in self.info.get("OperatingSystem", "")
        is_apart = is_desktop or (self.is_rootless and not self.is_podman)
        return sys.platform == "linux" and not is_apart

    def network_for(self, addresses: Iterable[str]) -> str | None:
        """Return the network from which a container can reach these addresses."""
        if self._settings.build_network:
            return self._settings.build_network
        return "host" if any(map(is_loopback, addresses)) and self.shares_loopback else None

    @property
    def user(self) -> str:
        """This user, as a container names it. A rootless engine's root is already this user."""
        return "0:0" if self.is_rootless else f"{os.getuid()}:{os.getgid()}"

    def inspect(self, name: str) -> dict[str, Any]:
        """Return the engine's description of an image, which is empty if it does not hold it."""
        from docker.errors import NotFound

        with self.client() as client, suppress(NotFound):
            return dict(client.api.inspect_image(name))
        return {}

    def image_digest(self, name: str) -> str | None:
        if not (image := self.inspect(name)):
            return None
        return str((image.get("RepoDigests") or [image["Id"]])[0]).rpartition("@")[2]

    def image_variables(self, name: str) -> list[str]:
        """Return the names of the variables that an image sets."""
        variables = self.inspect(name).get("Config", {}).get("Env") or ()
        return [each.partition("=")[0] for each in variables]

    def can_get(self, name: str) -> bool | None:
        """Tell whether the engine holds an image or could pull it, or None if nothing says."""
        if self.version is None:
            return None
        try:
            if self.image_digest(name):
                return True
        except EngineError:
            return None
        if not self._settings.allows(Source.REGISTRY):
            return None
        try:
            with self.client() as client:
                if self.is_podman:
                    podman.inspect_in_registry(client, name)
                else:
                    client.api.inspect_distribution(name)
        except EngineError as error:
            if "manifest list" in error.said:
                return True  # Podman found it, and wanted one for many platforms
            # A refusal may be for want of a login, and a bare 404 may be a proxy's.
            is_gone = re.search(r"manifest unknown|\S: not found$", error.said)
            return False if is_gone else None
        return True

    def get(self, name: str, setting: str) -> str:
        """Pull an image if need be, and return its digest."""
        if digest := self.image_digest(name):
            return digest
        self._settings.require(Source.REGISTRY, f"the engine lacks the image {name} ({setting})")
        try:
            with self.client() as client:
                for event in client.api.pull(name, stream=True, decode=True):
                    self._stop.check()
                    if "error" in event:
                        raise EngineError(event["error"])
        except EngineError as error:
            trouble = self._per_thread.credentials.trouble
            if trouble and re.search("denied|unauthorized|auth", error.said, re.I):
                raise HostError(
                    f"the registry wants a login for {name}, and {trouble}; mend that helper, "
                    "or take it out of Docker's config.json and log in again"
                ) from None
            if _GONE.search(error.said):
                raise UnavailableError(
                    f"the registry has no image {name}, and NVIDIA does delete old tags; "
                    f"name another in the setting {setting}"
                ) from None
            remedy = error.remedy or "check the network, then rerun"
            raise HostError(f"pulling {name} failed ({error.said}); {remedy}") from None
        return self.image_digest(name) or ""

    def layer_sizes(self, tag: str) -> dict[object, int]:
        """Return the sizes of the layers that were built here, and not pulled."""
        with self.client() as client:
            return {x["Id"]: x["Size"] for x in client.api.history(tag) if x["Id"] != "<missing>"}

    def remove(self, tag: str) -> None:
        with self.client() as client:
            client.api.remove_image(tag)

    def save(self, tag: str, archive: Path) -> None:
        """Write an image to a file, whole or not at all."""
        partial = archive.with_suffix(".partial")
        with self.client() as client, partial.open("wb") as file:
            for chunk in client.api.get_image(tag):
                self._stop.check()
                file.write(chunk)
        partial.rename(archive)

    def load(self, archive: Path) -> None:
        with self.client() as client, archive.open("rb") as file:
            client.images.load(file)

    def build(
        self,
        folder: Path,
        tag: str,
        arguments: Mapping[str, str],
        network: str | None,
        log: Callable[[str], object],
    ) -> str | None:
        """Build an image. Return the engine's complaint if a step fails."""
        with self.client() as client:
            events = client.api.build(
                path=str(folder),
                tag=tag,
                buildargs=dict(arguments),
                labels={LABEL: "image"},
                network_mode=network,
                rm=True,
                forcerm=True,
                decode=True,
            )
            for event in events:
                self._stop.check()
                log(event.get("stream", ""))
                if "error" in event:  # a failed build is an event, not an exception
                    return str(event["error"])
        return None
