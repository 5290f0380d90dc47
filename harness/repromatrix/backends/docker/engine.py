"""The container engine, through the Docker SDK. Its errors leave here as ours."""

import re
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from repromatrix.errors import HostError, UnavailableError
from repromatrix.settings import Settings, Source
from repromatrix.system.process import Stop

if TYPE_CHECKING:
    from docker import DockerClient

LABEL = "org.repromatrix"
_NVIDIA_HOOK = "nvidia-container-runtime-hook"
_CDI_FOLDERS = ("/etc/cdi", "/var/run/cdi")
_REMEDIES = {
    "invalid mount config": "set REPROMATRIX_CACHE to a local folder that the engine can read",
    "could not select device driver": "install the NVIDIA Container Toolkit and restart Docker",
    "failed to discover GPU vendor": "install the NVIDIA Container Toolkit and restart Docker",
    "unresolvable CDI devices": "run `nvidia-ctk cdi generate`, or set gpu_request to classic",
    "unsatisfied condition: cuda": "update the driver, or set cuda_libraries to wheels",
    "no space left": "free some disk, for instance with `repromatrix gc`",
}


class BuildFailed(Exception):
    """A step of the Dockerfile failed."""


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

        try:
            if not hasattr(self._per_thread, "client"):  # the SDK is not thread-safe
                self._per_thread.client = docker.from_env(timeout=600)
            yield self._per_thread.client
        except (
            docker.errors.DockerException,
            requests.RequestException,
            urllib3.exceptions.HTTPError,
        ) as error:
            said = str(getattr(error, "explanation", None) or error)
            fixes = (fix for sign, fix in _REMEDIES.items() if sign in said)
            remedy = next(fixes, "check that it runs, then rerun")
            raise HostError(f"the container engine failed ({said}); {remedy}") from None

    @cached_property
    def version(self) -> dict[str, Any] | None:
        """The engine's description of itself, or None where no engine answers."""
        import docker

        try:
            client = docker.from_env(timeout=10)
        except docker.errors.DockerException:
            return None
        try:
            return dict(client.version())
        except (docker.errors.DockerException, OSError):
            return None
        finally:
            client.close()

    @cached_property
    def info(self) -> dict[str, Any]:
        with self.client() as client:
            return dict(client.info())

    @property
    def is_podman(self) -> bool:
        return "podman" in str(self.version).lower()

    @property
    def is_rootless(self) -> bool:
        return "rootless" in str(self.info.get("SecurityOptions"))

    @cached_property
    def gpu_styles(self) -> list[str]:
        """The ways in which it seems able to give a container a GPU, best first."""
        has_hook = "nvidia" in self.info.get("Runtimes", ()) or shutil.which(_NVIDIA_HOOK)
        has_cdi = any(spec for folder in _CDI_FOLDERS for spec in Path(folder).glob("*nvidia*"))
        return ["classic"] * bool(has_hook and not self.is_podman) + ["cdi"] * has_cdi

    @property
    def gpu_request(self) -> str:
        if self._settings.gpu_request != "auto":
            return self._settings.gpu_request
        # Podman ignores any request but CDI's, and says nothing.
        return next(iter(self.gpu_styles), "cdi" if self.is_podman else "classic")

    def image_digest(self, name: str) -> str | None:
        """Return the digest of an image, or None if the engine does not hold it."""
        from docker.errors import NotFound

        with self.client() as client:
            try:
                image = client.api.inspect_image(name)
            except NotFound:
                return None
        return str((image.get("RepoDigests") or [image["Id"]])[0]).rpartition("@")[2]

    def can_get(self, name: str) -> bool:
        try:
            if self.image_digest(name):
                return True
            if self._settings.allows(Source.REGISTRY):
                with self.client() as client:
                    return bool(client.api.inspect_distribution(name))
        except HostError:
            pass
        return False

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
                        raise HostError(f"pulling {name} failed ({event['error']}); rerun")
        except HostError as error:
            if re.search("manifest unknown|not found|not exist|HTTP 404", str(error)):
                raise UnavailableError(
                    f"the registry has no image {name}, and NVIDIA does delete old tags; "
                    f"name another in the setting {setting}"
                ) from None
            raise
        return self.image_digest(name) or ""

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
        self, folder: Path, tag: str, arguments: Mapping[str, str], log: Callable[[str], object]
    ) -> None:
        with self.client() as client:
            events = client.api.build(
                path=str(folder),
                tag=tag,
                buildargs=dict(arguments),
                labels={LABEL: "image"},
                network_mode=self._settings.build_network,
                rm=True,
                forcerm=True,
                decode=True,
            )
            for event in events:
                self._stop.check()
                log(event.get("stream", ""))
                if "error" in event:  # a failed build is an event, not an exception
                    raise BuildFailed(event["error"])
