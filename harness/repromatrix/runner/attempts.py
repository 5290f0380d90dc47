"""Get an attempt from the store, or else execute it and store it."""

import os
import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from repromatrix.backends.protocol import Backend, BuildLog, BuildSpec, EnvironmentChanged
from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.errors import HostError, InputError, InstallError, UnavailableError
from repromatrix.executors.protocol import AttemptLost, Executor
from repromatrix.inputs.program_files import ProgramFiles, WorkingCopies
from repromatrix.inputs.snapshot import Snapshot, Snapshots
from repromatrix.inputs.working_copy import Access
from repromatrix.listener import Listener
from repromatrix.results import Hardware, Outcome
from repromatrix.runner.attempt_folder import AttemptFolder
from repromatrix.runner.dependencies import find_dependencies, still_hold, unwatched_inputs
from repromatrix.runner.observe import excerpt, observe, read_ending
from repromatrix.runner.plan import Runnable
from repromatrix.runner.source_builds import SourceBuildWarnings
from repromatrix.runner.verdict import judge
from repromatrix.store import format_1
from repromatrix.store.attempt_keys import AttemptKey, attempt_key, on_gpus, with_dependencies
from repromatrix.store.database import Store
from repromatrix.store.entries import REVISIONS, InstallFailure, StoredAttempt, is_outdated
from repromatrix.store.keys import Identity
from repromatrix.study.job import Job

_MAX_LOSSES = 3
_MAX_WIDENINGS = 12


@dataclass(frozen=True)
class FoundAttempt:
    entry: StoredAttempt
    log: Path
    cached: bool
    base_digest: str | None


class _CopyWasIncomplete(Exception):
    def __init__(self, lacking: Sequence[Access]) -> None:
        self.lacking = lacking


@dataclass(frozen=True)
class _Request:
    """One attempt that is asked for."""

    plan: Runnable
    build: BuildSpec
    files: ProgramFiles
    seed: int
    identity: Identity
    key: AttemptKey


@dataclass(frozen=True)
class Attempts:
    backend: Backend
    executor: Executor
    store: Store
    copies: WorkingCopies
    snapshots: Snapshots
    listener: Listener
    force: bool
    source_builds: SourceBuildWarnings
    _made_now: set[str] = field(default_factory=set)

    def is_stored(self, plan: Runnable, build: BuildSpec, seed: int) -> bool:
        return self._stored(self._request(plan, build, None, seed)) is not None

    def get(
        self,
        plan: Runnable,
        build: BuildSpec,
        commit: Snapshot | None,
        seed: int,
        *,
        fresh: bool = False,
    ) -> FoundAttempt:
        request = self._request(plan, build, commit, seed)
        if not fresh and (found := self._stored(request)):
            return found
        if plan.closed_source:
            raise UnavailableError(plan.closed_source)
        self.source_builds.before_installing(build.lock)
        key, entry = self._execute_until_sound(request)
        if _would_hold_again(entry, plan.job):
            self.store.put(key, entry)
            self._made_now.add(key.digest)
        log = self.store.log_path(key.digest)
        return FoundAttempt(entry, log, False, request.identity.base_digest)

    def _request(
        self, plan: Runnable, build: BuildSpec, commit: Snapshot | None, seed: int
    ) -> _Request:
        files, identity = self.copies.of_repro(plan.job.repro, commit), self.backend.identify(build)
        key = attempt_key(plan.job, identity, files.commit.key if files.commit else None, seed)
        return _Request(plan, build, files, seed, identity, key)

    def _stored(self, request: _Request) -> FoundAttempt | None:
        plan, base_digest = request.plan, request.identity.base_digest
        choices: list[Sequence[Gpu]] = [(), *zip(plan.gpus)]
        keys = dict.fromkeys(on_gpus(request.key, gpus) for gpus in choices)
        variants = [variant for key in keys for variant in self.store.variants(key)]
        for name, entry in variants:
            is_old = name not in self._made_now
            if (self.force and is_old) or is_outdated(entry, plan.job.program()):
                continue
            if still_hold(entry.dependencies, request.files):
                return FoundAttempt(entry, self.store.log_path(name), is_old, base_digest)
        return None if variants or self.force else self._stored_by_format_1(request, choices)

    def _stored_by_format_1(
        self, request: _Request, choices: Sequence[Sequence[Gpu]]
    ) -> FoundAttempt | None:
        job, identity = request.plan.job, request.identity
        if not (identity.former and self.store.has_former_attempts):
            return None
        if format_1.could_misjudge(job, request.build.lock):
            return None
        try:
            inputs = self.snapshots.inputs(job, request.files.commit)
        except InputError:
            return None  # too large, so that release never ran it
        for gpus in choices:
            name = format_1.attempt_key(
                job, identity.backend, identity.former, inputs, request.seed, gpus
            )
            entry = self.store.former_attempt(name)
            if entry and not (
                format_1.may_be_wrong(entry, inputs) or is_outdated(entry, job.program())
            ):
                return FoundAttempt(entry, self.store.log_path(name), True, identity.base_digest)
        return None

    def _execute_until_sound(self, request: _Request) -> tuple[AttemptKey, StoredAttempt]:
        """Execute an attempt, and again for as long as its outcome may not be the program's."""
        job, copy = request.plan.job, request.files.copy
        copy.layout()  # as the files are now, whatever is edited during the install
        private, timed_out, losses, widenings = False, False, 0, 0
        while True:
            try:
                key, entry = self._execute(request, private=private)
                if timed_out or _outcome(entry, job) is not Outcome.TIMEOUT:
                    return key, entry
                timed_out, why = True, "it ran out of time, which may be the host's stall"
            except EnvironmentChanged:
                # Whether this attempt made the change or only saw it, it is worth nothing.
                self.listener.say(f"{job.label}: installed files changed; repeating it in a copy")
                private = True
                continue
            except _CopyWasIncomplete as incomplete:
                path, widenings = incomplete.lacking[0][1], widenings + 1
                if widenings > _MAX_WIDENINGS:
                    raise UnavailableError(
                        f"it keeps reading more files, such as {path}; give them under `mounts`"
                    ) from None
                copy.widen(incomplete.lacking)
                why = f"its copy lacked {os.path.relpath(path, request.files.cwd)}"
            except AttemptLost as lost:
                losses, why = losses + 1, str(lost)
                if losses == _MAX_LOSSES:
                    raise HostError(f"{lost}, on the last of {losses} tries; rerun") from None
            self.listener.say(f"{job.label}: {why}; trying again")

    def _execute(self, request: _Request, *, private: bool) -> tuple[AttemptKey, StoredAttempt]:
        job, executor, backend = request.plan.job, self.executor, self.backend
        program, layout = job.program(), request.files.copy.layout()
        self.listener.stage(job.label, "installing")
        try:
            with (
                backend.environment(
                    request.build, build_log(job, self.store, self.listener), private=private
                ) as environment,
                executor.slots.take(request.plan.gpus, program.devices) as gpus,
                executor.attempt_folder(digest(request.key.digest, layout.digest)) as (folder, new),
            ):
                self.listener.stage(job.label, "running")
                attempt = AttemptFolder(folder, program, request.files, layout, request.seed)
                if new:
                    attempt.fill()
                unwatched = unwatched_inputs(program)
                with environment.task(attempt) as task:
                    executor.execute(task, folder, program, gpus)
                ending, log = read_ending(attempt)
                on_host = not backend.capabilities.containers
                found = find_dependencies(attempt, ending, log, unwatched, on_host=on_host)
                if found.lacking:
                    raise _CopyWasIncomplete(found.lacking)
                observation = observe(attempt, {**ending, "left_out": found.left_out}, log)
        except InstallError as error:
            failure = InstallFailure(reason=str(error), log=excerpt(error.log))
            entry = StoredAttempt(finished=_now(), hardware=executor.host, failure=failure)
            return with_dependencies(on_gpus(request.key, []), {}), entry
        key = with_dependencies(on_gpus(request.key, gpus), found.states)
        self.store.log_path(key.digest).write_text(attempt.with_aliases(log), "utf-8")
        return key, StoredAttempt(
            finished=_now(),
            hardware=_with_gpus(executor.host, gpus),
            observation=observation,
            dependencies=found.states,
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


def _outcome(entry: StoredAttempt, job: Job) -> Outcome:
    if entry.observation is None:
        return Outcome.INSTALL_FAILED
    return judge(entry.observation, job.repro.spec, wants_gpu=job.cell.wants_gpu).outcome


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
    is_error = _outcome(entry, job) is Outcome.ERROR
    return not (may_be_crowded_out or is_on_unknown_gpu or is_error)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
