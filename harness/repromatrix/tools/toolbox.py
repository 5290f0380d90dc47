"""The edges, wired to one set of settings and one stop signal."""

from repromatrix.settings import Settings
from repromatrix.tools.conda import Conda
from repromatrix.tools.engine import Engine
from repromatrix.tools.git import Git
from repromatrix.tools.index import Index
from repromatrix.tools.process import Stop
from repromatrix.tools.pythons import Pythons
from repromatrix.tools.uv import Uv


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
