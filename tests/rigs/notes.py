"""Read the notes of a package list."""

from repromatrix.package_lists.model import NoteKind


def skipped(listed):
    """Return the sentences about what was left out."""
    return tuple(note.text for note in listed.notes if note.kind is not NoteKind.ASSUMED)
