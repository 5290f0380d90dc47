"""Take dotted names apart."""


def prefixes(name: str) -> list[str]:
    """Return `a`, `a.b` and `a.b.c` for `a.b.c`."""
    parts = name.split(".")
    return [".".join(parts[: end + 1]) for end in range(len(parts))]


def starts_with(name: str, prefix: str) -> bool:
    """Tell whether a name is the prefix, or lies within it."""
    return f"{name}.".startswith(f"{prefix}.")
