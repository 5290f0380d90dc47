"""The edges, wired to one set of settings and one stop signal."""

from repromatrix.backends.docker.engine import Engine
from repromatrix.inputs.git import Git
from repromatrix.resolve.conda import Conda
from repromatrix.resolve.index import Index
from repromatrix.resolve.pythons import Pythons
from repromatrix.resolve.uv import Uv
from repromatrix.settings import Settings
from repromatrix.system.process import Stop


class Toolbox:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stop = Stop()
        self.index = Index(settings)
        self.uv = Uv(settings, self.stop)
        self.conda = Conda(settings)
        self.pythons = Pythons(settings, self.uv, self.conda)
        self.git = Git(settings.cache, self.stop)
        self.engine = Engine(settings, self.stop)
