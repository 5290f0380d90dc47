"""Tell the options of an installer's command from its packages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class InstallerOptions:
    with_a_value: str
    """The options that take a value, with spaces between them."""
    may_be_shortened: bool = False
    """Whether the start of a long option stands for the whole."""

    def arguments(self, words: list[str]) -> Iterator[tuple[str, str]]:
        """Yield each option with its value, and each other word with an empty option."""
        known, remaining = self.with_a_value.split(), iter(words)
        for word in remaining:
            if re.match(r"\d?[<>]", word):
                return
            if word.startswith("--"):
                option, equals, value = word.partition("=")
                option = self._in_full(option, known)
                yield option, next(remaining, "") if option in known and not equals else value
            elif not word.startswith("-"):
                yield "", word
            # Letters may be joined, as in `-Ur list.txt` and `-rlist.txt`.
            elif letter := next((x for x in word[1:] if f"-{x}" in known), None):
                value = word.partition(letter)[2].removeprefix("=")
                yield f"-{letter}", value or next(remaining, "")

    def _in_full(self, option: str, known: list[str]) -> str:
        if not self.may_be_shortened or option in (*known, *_WHOLE_FLAGS):
            return option
        return next((each for each in known if each.startswith(option)), option)


# These take no value, and are also the start of an option that does.
_WHOLE_FLAGS = ("--", "--pre", "--upgrade")

PIP = InstallerOptions(
    """
    -r --requirement -c --constraint -e --editable -i --index-url --extra-index-url -f --find-links
    -t --target -C --config-settings --build-constraint --requirements-from-script --group
    --platform --python-version --implementation --abi --root --prefix --src --upgrade-strategy
    --progress-bar --root-user-action --report --all-releases --only-final --no-binary
    --only-binary --refresh-package --uploaded-prior-to --python --log --keyring-provider --proxy
    --retries --timeout --exists-action --trusted-host --cert --client-cert --cache-dir
    --use-feature --use-deprecated --resume-retries --default-timeout --log-file --local-log
    --global-option --install-option --source --source-dir --source-directory --pypi-url
    -b --build --build-dir --download-cache
    """,
    may_be_shortened=True,
)
_UV_OPTIONS = """
    -r --requirements --requirement -c --constraints --constraint --overrides
    --override --excludes --exclude -b --build-constraints --build-constraint --extra --group
    --index --default-index -i --index-url --extra-index-url -f --find-links --index-strategy
    -t --target --prefix --only-binary -p --python --python-version --python-platform
    --python-preference --python-fetch --torch-backend --output-format --keyring-provider --cert
    -P --upgrade-package --upgrade-group --resolution --prerelease --prerelease-package
    --fork-strategy --exclude-newer --exclude-newer-package --no-sources-package
    --no-editable-package --reinstall-package --link-mode -C --config-setting --config-settings
    --config-settings-package --no-build-isolation-package --no-build-package --no-binary-package
    --cache-dir --refresh-package --color --tls-ca-store --allow-insecure-host --trusted-host
    --directory --project --config-file --preview-features -m --marker --optional
    --bounds --rev --tag --branch --package --script --no-install-package
"""
UV_ADD = InstallerOptions(_UV_OPTIONS)
UV = InstallerOptions(f"{_UV_OPTIONS} -e --editable --no-binary")
POETRY = InstallerOptions(
    """
    -G --group -E --extras --optional --python --platform --markers --source -P --project
    -C --directory
    """
)
PDM = InstallerOptions(
    """
    -G --group -e --editable -p --project -L --lockfile --override -k --skip -C --config-setting
    --venv
    """
)
CONDA = InstallerOptions(
    """
    -n --name -p --prefix -c --channel -f --file --clone --solver --revision --repodata-fn
    --subdir --platform -r --root-prefix --rc-file --channel-priority --ssl-verify --log-level
    """
)
