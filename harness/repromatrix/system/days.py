"""Days as the date of a lock counts them, which is in UTC."""

from datetime import UTC, date, datetime, time, timedelta

END_OF_DAY = time(23, 59, 59)


def today() -> date:
    return datetime.now(UTC).date()


def end_of_day(day: str) -> datetime:
    """Return the last moment that a dated `as_of` allows, which may name that moment itself."""
    if "T" in day:
        return datetime.fromisoformat(day)
    return datetime.combine(date.fromisoformat(day), END_OF_DAY, UTC)


def last_day(as_of: str) -> date:
    """Return the last day of which a dated `as_of` allows any part."""
    return (end_of_day(as_of) - timedelta(seconds=1)).date()
