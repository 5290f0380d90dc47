"""Get an attempt from the store, or else execute it and store it."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from repromatrix.backends.protocol import Backend, BuildLog, BuildSpec, EnvironmentChanged
from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError, UnavailableError
from repromatrix.executors.protocol import AttemptLost, Executor
from repromatrix.inputs.snapshot import Inputs
from repromatrix.listener import Listener
from repromatrix.results import Hardware, Outcome
from repromatrix.runner.attempt_folder import AttemptFolder, excerpt, observe
from repromatrix.runner.plan import Runnable
from repromatrix.runner.verdict import judge
from repromatrix.store import keys
from repromatrix.store.attempt_keys import attempt_key, on_gpus
from repromatrix.store.database import Store
from repromatrix.store.entries import REVISIONS, InstallFailure, StoredAttempt, is_outdated
from repromatrix.study.job import Job

_MAX_LOSSES = 3
AttemptKey = keys.Key[StoredAttempt]


@dataclass(frozen=True)
class FoundAttempt:
    entry: StoredAttempt
    log: Path
    cached: bool
    base_digest: str | None


@dataclass(frozen=True)
class Attempts:
    backend: Backend
    executor: Executor
    store: Store
    listener: Listener
    force: bool
    _made_now: set[str] = field(default_factory=set)

    def stored(
        self, plan: Runnable, build: BuildSpec, inputs: Inputs, seed: int
    ) -> FoundAttempt | None:
        identity = self.backend.identify(build)
        common = attempt_key(plan.job, identity, inputs, seed)
        for key in dict.fromkeys(on_gpus(common, x) for x in ([], *zip(plan.gpus))):
            is_old = key.digest not in self._made_now
            entry = None if self.force and is_old else self.store.get(key)
            if entry and not is_outdated(entry, plan.job.program()):
                log = self.store.log_path(key.digest)
                return FoundAttempt(entry, log, is_old, identity.base_digest)
        return None

    def get(self, plan: Runnable, build: BuildSpec, inputs: Inputs, seed: int) -> FoundAttempt:
        if found := self.stored(plan, build, inputs, seed):
            return found
        if plan.closed_source:
            raise UnavailableError(plan.closed_source)
        job, identity = plan.job, self.backend.identify(build)
        common = attempt_key(job, identity, inputs, seed)
        private, losses = False, 0
        while True:
            try:
                key, entry = self._execute(plan, build, inputs, seed, common, private=private)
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
            self._made_now.add(key.digest)
        return FoundAttempt(entry, self.store.log_path(key.digest), False, identity.base_digest)

    def _execute(
        self,
        plan: Runnable,
        build: BuildSpec,
        inputs: Inputs,
        seed: int,
        common: AttemptKey,
        *,
        private: bool,
    ) -> tuple[AttemptKey, StoredAttempt]:
        job, program, executor = plan.job, plan.job.program(), self.executor
        self.listener.stage(job.label, "installing")
        log = build_log(job, self.store, self.listener)
        try:
            with (
                self.backend.environment(build, log, private=private) as environment,
                executor.slots.take(plan.gpus, program.devices) as gpus,
                executor.attempt_folder(common.digest) as (folder, is_new),
            ):
                self.listener.stage(job.label, "running")
                attempt = AttemptFolder(folder, program, inputs, seed)
                if is_new:
                    attempt.fill()
                with environment.task(attempt) as task:
                    executor.execute(task, folder, program, gpus)
                key = on_gpus(common, gpus)
                observation = observe(attempt, self.store.log_path(key.digest))
        except InstallError as error:
            failure = InstallFailure(reason=str(error), log=excerpt(error.log))
            entry = StoredAttempt(finished=_now(), hardware=executor.host, failure=failure)
            return on_gpus(common, []), entry
        return key, StoredAttempt(
            finished=_now(),
            hardware=_with_gpus(executor.host, gpus),
            observation=observation,
            revision=len(REVISIONS),
        )


def build_log(job: Job, store: Store, listener: Listener) -> BuildLog:
    """Return a function that keeps a job's build output in the store, and shows it."""
    path = store.log_path(f"build-{digest(job.label)}")
    path.unlink(missing_ok=True)

    def write(text: str) -> None:
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
        listener.build_output(job.label, text)

    return write


def _with_gpus(host: Hardware, gpus: Sequence[Gpu]) -> Hardware:
    if not gpus:
        return host
    names = " + ".join(sorted({gpu.name for gpu in gpus}))
    return host.model_copy(update={"gpu": names, "driver": gpus[0].driver})


def _would_hold_again(entry: StoredAttempt, job: Job) -> bool:
    seen, on_gpu = entry.observation, job.cell.wants_gpu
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
