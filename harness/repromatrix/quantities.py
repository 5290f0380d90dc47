"""Sizes and durations as people write and read them."""

import re

_BYTES = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt])(?:i?b)?", text.strip().lower())
    if not match:
        raise ValueError(f"'{text}' is not a size. Give a unit, as in 512M or 8G")
    return int(float(match[1]) * _BYTES[match[2]])


def parse_seconds(text: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|)", text.strip().lower())
    if not match or not float(match[1]):
        raise ValueError(f"'{text}' is not a time above zero. Write it as 300, 90s, 5m or 1h")
    return float(match[1]) * _SECONDS[match[2]]


def format_size(size: float) -> str:
    return f"{size / (1 << 30):.1f} GB" if size >= 1 << 30 else f"{size / (1 << 20):.0f} MB"


def format_seconds(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02d} s" if minutes else f"{rest} s"


def format_number(value: float, unit: str = "", digits: int = 5) -> str:
    """Write a measured number briefly. Its unit is `seconds`, `bytes` or none."""
    if unit == "bytes":
        return format_size(value)
    if unit == "seconds":
        return f"{value:.3g} s" if value < 60 else format_seconds(value)
    if isinstance(value, int):
        return str(value)
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.{digits}g}"


def format_move(before: float, after: float, unit: str = "") -> str:
    """Write two numbers with enough digits to tell them apart, and their ratio if it says much."""
    for digits in (5, 8, 17):
        old, new = (
            format_number(each, unit if digits == 5 else "", digits) for each in (before, after)
        )
        if old != new:
            break
    ratio = after / before if before else 0
    is_telling = 0 < ratio < float("inf") and abs(ratio - 1) >= 0.005
    return f"from {old} to {new} ({ratio:.3g} times)" if is_telling else f"from {old} to {new}"
