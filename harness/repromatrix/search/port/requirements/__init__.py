"""The requirements that a repository declares, and what they become after a port."""

from repromatrix.search.port.requirements.loosening import Loosened, loosen

__all__ = ["Loosened", "loosen"]
