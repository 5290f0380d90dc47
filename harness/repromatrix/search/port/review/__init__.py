"""Decide which uses an upgrade breaks, and which rule is safe for each."""

from repromatrix.search.port.review.reviewer import Reviewer

__all__ = ["Reviewer"]
