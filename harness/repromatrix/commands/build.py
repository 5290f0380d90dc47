"""Make a job's environment or image, and attempt nothing."""

from dataclasses import dataclass

from repromatrix.backends.protocol import EnvironmentChanged
from repromatrix.commands.workbench import Workbench
from repromatrix.errors import HostError, InstallError, UnavailableError
from repromatrix.results import Outcome
from repromatrix.runner.evaluator import Replanned
from repromatrix.runner.job import Job

BUILT = "built"


@dataclass(frozen=True)
class Built:
    state: str
    reason: str = ""
    environment: str | None = None


def build(bench: Workbench, job: Job) -> Built:
    if job.repro.spec.resolve_only:
        return Built(Outcome.NOT_RUN, "it only resolves, so there is nothing to build")
    if not job.lockable or not bench.planner.site.has_engine:
        return Built(job.state, job.reason)
    try:
        recipe = bench.evaluator.recipe(job)
        bench.listener.stage(job.label, "installing")
        with bench.backend.environment(recipe, bench.evaluator.attempts.build_log(job)) as made:
            return Built(BUILT, environment=made.name)
    except EnvironmentChanged:
        return build(bench, job)  # the spoilt files are now out of the cache
    except Replanned as replanned:
        return build(bench, replanned.job)
    except InstallError as error:
        return Built(Outcome.INSTALL_FAILED, str(error))
    except UnavailableError as error:
        return Built(Outcome.NOT_RUN, str(error))
    except (HostError, OSError) as error:
        return Built(Outcome.ERROR, str(error))
    finally:
        bench.listener.finished(job.label, None)
