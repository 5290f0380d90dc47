"""Read the settings as a command uses them, with a cache folder that is ours."""

from collections.abc import Mapping
from typing import Any

from repromatrix.settings import Settings, load_settings
from repromatrix.store.migrations.cache import mark_former_cache
from repromatrix.system.folders import claim_cache


def settings_with_cache(from_study: Mapping[str, Any] | None = None) -> Settings:
    settings = load_settings(from_study)
    mark_former_cache(settings.cache)
    return settings.model_copy(update={"cache": claim_cache(settings.cache)})
