"""The requirements that a repository declares, and what they become after a port."""

from repromatrix.search.port.requirements.loosening import Dropped, Loosened, loosen

__all__ = ["Dropped", "Loosened", "loosen"]
