"""A job's attempts: from the store, or else executed and stored."""

import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from repromatrix.backends.protocol import AttemptLost, Backend, EnvironmentChanged, Recipe
from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError
from repromatrix.evaluation.hardware import with_gpus
from repromatrix.executors.slots import Slots
from repromatrix.inputs.snapshot import Inputs
from repromatrix.listener import Listener
from repromatrix.results import Hardware, Outcome
from repromatrix.runner.attempt import guest_version, new_attempt, passed_variables
from repromatrix.runner.job import Job
from repromatrix.runner.observe import excerpt, observe
from repromatrix.runner.verdict import judge
from repromatrix.store.database import InstallFailure, Store, StoredAttempt
from repromatrix.study.cells import CUDA, wants_gpu
from repromatrix.study.model import Mount

_MAX_LOSSES = 3
# Of a repro's other keys, some only judge an attempt, and the rest show in its lock or its files.
_CHANGES_AN_ATTEMPT = {
    "command", "args", "env", "apt", "network", "memory", "timeout", "pass_after", "devices",
}  # fmt: skip


@dataclass(frozen=True)
class Attempted:
    entry: StoredAttempt
    log: Path
    cached: bool


@dataclass(frozen=True)
class Attempts:
    backend: Backend
    store: Store
    slots: Slots
    folder: Path
    """Where attempts get their folders."""
    host: Hardware
    listener: Listener
    force: bool
    _made_now: set[str] = field(default_factory=set)

    def stored(self, recipe: Recipe, inputs: Inputs, seed: int) -> Attempted | None:
        common = self._common_key(recipe, inputs, seed)
        keys = [_key(common, []), *(_key(common, [gpu]) for gpu in recipe.job.gpus)]
        for key in dict.fromkeys(keys):
            is_current = not self.force or key in self._made_now
            if is_current and (entry := self.store.get(StoredAttempt, key)):
                return Attempted(entry, self.store.log_path(key), key not in self._made_now)
        return None

    def get(self, recipe: Recipe, inputs: Inputs, seed: int) -> Attempted:
        if found := self.stored(recipe, inputs, seed):
            return found
        job, common = recipe.job, self._common_key(recipe, inputs, seed)
        private, losses = False, 0
        while True:
            try:
                key, entry = self._execute(recipe, inputs, seed, common, private=private)
                break
            except EnvironmentChanged:
                # Whether this attempt made the change or only saw it, it is worth nothing.
                self.listener.say(f"{job.label}: installed files changed; repeating it in a copy")
                private = True
            except AttemptLost as lost:
                losses += 1
                if losses == _MAX_LOSSES:
                    raise HostError(f"{lost}, on the last of {losses} tries; rerun") from None
                self.listener.say(f"{job.label}: {lost}; trying again")
        if _would_hold_again(entry, job):
            self.store.put(key, entry)
            self._made_now.add(key)
        return Attempted(entry, self.store.log_path(key), cached=False)

    def _common_key(self, recipe: Recipe, inputs: Inputs, seed: int) -> str:
        job = recipe.job
        return digest(
            self.backend.name,
            self.backend.identify(recipe).key,
            inputs.key,
            job.repro.spec.model_dump(include=_CHANGES_AN_ATTEMPT),
            [_mount_key(mount) for mount in job.repro.mounts],
            passed_variables(job),
            job.cell[CUDA],
            guest_version(),
            seed,
        )

    def _execute(
        self, recipe: Recipe, inputs: Inputs, seed: int, common: str, *, private: bool
    ) -> tuple[str, StoredAttempt]:
        job = recipe.job
        self.listener.stage(job.label, "installing")
        try:
            with (
                self.backend.environment(recipe, self.build_log(job), private=private) as cell,
                self.slots.take(job.gpus, job.repro.spec.devices) as gpus,
                new_attempt(self.folder, common, job, inputs, seed) as attempt,
            ):
                self.listener.stage(job.label, "running")
                cell.run(attempt, gpus)
                key = _key(common, gpus)
                observation = observe(attempt, self.store.log_path(key))
        except InstallError as error:
            failure = InstallFailure(reason=str(error), log=excerpt(error.log))
            return _key(common, []), StoredAttempt(
                finished=_now(), hardware=self.host, failure=failure
            )
        hardware = with_gpus(self.host, gpus)
        return key, StoredAttempt(finished=_now(), hardware=hardware, observation=observation)

    def build_log(self, job: Job) -> Callable[[str], None]:
        path = self.store.log_path(f"build-{digest(job.label)}")
        path.unlink(missing_ok=True)

        def write(text: str) -> None:
            with path.open("a", encoding="utf-8") as file:
                file.write(text)
            self.listener.build_output(job.label, text)

        return write


def _key(common: str, gpus: Sequence[Gpu]) -> str:
    return digest(common, [(gpu.name, gpu.driver) for gpu in gpus[:1]])


def _mount_key(mount: Mount) -> object:
    """Data is too big to hash, so sizes and times stand for it. Output is not input."""
    if mount.writable:
        return mount
    files = (path for path in (mount.host, *mount.host.rglob("*")) if path.is_file())
    return mount, sorted((str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files)


def _would_hold_again(entry: StoredAttempt, job: Job) -> bool:
    seen, on_gpu = entry.observation, wants_gpu(job.cell)
    if seen is None:
        return True
    # The kernel kills whichever of the parallel attempts is largest when the host runs short.
    may_be_crowded_out = (
        seen.status == -signal.SIGKILL
        and seen.how in ("exited", "memory")
        and not job.repro.spec.memory
    )
    is_on_unknown_gpu = on_gpu and not entry.hardware.gpu
    is_error = judge(seen, job.repro.spec, wants_gpu=on_gpu).outcome is Outcome.ERROR
    return not (may_be_crowded_out or is_on_unknown_gpu or is_error)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
