"""The credentials in an address: a user and password, or a token in its query or path."""

import re
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

HIDDEN = "***"

CREDENTIALS = re.compile(
    # A password may be typed with a raw ? or #, though it should be quoted.
    r"://(?!git@)(?P<login>[^/\s\"<>?#:]*+:[^/\s\"<>]*|[^/\s\"<>?#]*)@"
    r"|(?P<parameter>[?&](?i:[\w-]{0,30}(?:token|key|secret|password|signature|sig|credential|auth))=)"
    r"(?P<value>[^&\s\"'`<>#\\]+)"
    r"|/t/(?P<conda_token>[a-z]{2}-[0-9a-f-]{36})(?=/)"
)


def without_credentials(text: str) -> str:
    """Remove the credentials of every address in a text."""

    def replacement(found: re.Match[str]) -> str:
        if found["parameter"]:
            return found["parameter"] + HIDDEN
        return "" if found["conda_token"] else "://"

    return CREDENTIALS.sub(replacement, text)


def without_login(url: str) -> str:
    """Remove the user and password alone, so that the address still names the same file."""
    return CREDENTIALS.sub(lambda found: found[0] if found["login"] is None else "://", url)


def with_login_of(known: str, url: str) -> str:
    """Give a URL the user and password of another on the same host."""
    user, _, host = urlsplit(known).netloc.rpartition("@")
    return url.replace("://", f"://{user}@", 1) if user and urlsplit(url).netloc == host else url


def passwords_in(text: str) -> Iterator[str]:
    """Yield the passwords and tokens of a text's addresses, which a program may print alone."""
    for found in CREDENTIALS.finditer(text):
        user, _, password = (found["login"] or "").partition(":")
        # Some hosts take a token in the place of the user's name.
        token = user if len(user) >= 16 else None
        for each in filter(None, (password, token, found["value"], found["conda_token"])):
            yield from (each, unquote(each))
