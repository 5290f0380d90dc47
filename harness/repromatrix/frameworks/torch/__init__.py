"""PyTorch: its builds, its companions and its devices."""

from collections.abc import Collection
from pathlib import Path

from packaging.version import Version

from repromatrix.frameworks.protocol import Framework, StackPlanner
from repromatrix.frameworks.torch import checks, facts
from repromatrix.frameworks.torch.indexes import TorchIndexes
from repromatrix.frameworks.torch.stack import TorchStackPlanner
from repromatrix.resolve.index import Index, LinksPage
from repromatrix.resolve.sources import Sources


class Torch(Framework):
    name = "torch"
    gpu_requirement = "torch"
    guest = Path(__file__).with_name("guest.py")
    recording = Path(__file__).with_name("recording.py")
    preflight = Path(__file__).with_name("preflight.py")
    variable_prefixes = ("TORCH_", "PYTORCH_")
    brings_companions = False
    table = facts.TABLE
    check_packages = staticmethod(checks.check_packages)

    def is_companion(self, package: str) -> bool:
        return package in facts.COMPANIONS

    def companion_version(self, package: str, version: Version) -> Version | None:
        return facts.paired(package, version) if self.is_companion(package) else version

    def needs_companions(self, excludes: Collection[str]) -> bool:
        return True

    def stack_planner(self, sources: Sources, *, can_use_conda: bool) -> StackPlanner:
        return TorchStackPlanner(sources)

    def was_released(self, package: str, version: Version, index: Index) -> bool:
        is_build = version.local == facts.CPU_TAG or facts.cuda_of(version.local)
        return bool(is_build) and Version(version.public) in index.releases(package)

    def links_pages(self, sources: Sources) -> list[LinksPage]:
        indexes = TorchIndexes(sources)
        return [indexes.page(self.name, facts.CPU_TAG)] if indexes.are_open else []
