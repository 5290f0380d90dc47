"""What the Docker backend keeps in the engine's store, and how much more a build would add."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from repromatrix.backends.docker.bases import BaseImages
from repromatrix.backends.docker.engine import LABEL, Engine
from repromatrix.backends.docker.footprint import layers_of, uses_containerd_store
from repromatrix.backends.footprint import Part, base_image_size
from repromatrix.backends.protocol import BackendContext, BuildSpec
from repromatrix.settings import is_image_file
from repromatrix.store.gc import CacheItem, blocks_under
from repromatrix.system.textfile import write_atomically

REPOSITORY = "repromatrix"
_WITH_COMPRESSED_COPY = 1.5
"""The containerd store keeps each layer compressed as well as unpacked."""


class ImageStore:
    """`images/KEY.layer` names the image that was last built with a layer."""

    def __init__(self, engine: Engine, bases: BaseImages, context: BackendContext) -> None:
        self._engine = engine
        self._bases = bases
        self._context = context
        self._settings = context.settings
        self.marks = context.settings.cache.resolve() / "images"

    def parts_of(self, spec: BuildSpec) -> list[Part]:
        layers = layers_of(spec)
        # A layer is copied out of the container that made it, one build at a time.
        largest = max(layers, key=lambda layer: layer.size)
        parts = [*layers, Part("a layer being copied", largest.size, 0, (largest.key,))]
        for name in (spec.base.image, self._settings.uv_image):
            if not (is_image_file(name) or self._bases.is_the_users(name)):
                parts.append(Part(name, *base_image_size(name)))
        if uses_containerd_store(self._engine.info):
            return [replace(part, size=int(part.size * _WITH_COMPRESSED_COPY)) for part in parts]
        return parts

    def held_parts(self) -> set[str]:
        with self._engine.client() as client:
            images = client.api.images(filters={"label": LABEL})
        layers = self._layers_by_image()
        keys = (tag.rpartition(":")[2] for image in images for tag in image["RepoTags"] or ())
        return {layer for key in keys for layer in layers[key]} | self._bases.held()

    def cache_items(self) -> Iterator[CacheItem]:
        if not self.marks.exists() or self._engine.version is None:
            return
        bases, layers = list(self._bases.cache_items()), self._layers_by_image()
        yield from bases
        for image in self._built_images():
            blocks = dict(image.blocks)
            # An image's base and uv's stay for as long as it does, so that it runs with no network.
            for base in bases:
                if (
                    base.blocks.keys() & image.blocks.keys()
                    or self._settings.uv_image in base.holds
                ):
                    blocks |= base.blocks
            yield replace(image, blocks=blocks, holds=frozenset(layers[image.lock.stem]))

    def note_layers(self, spec: BuildSpec, tag: str) -> None:
        """Count a new image against the budget, and note which layers it has."""
        for layer in layers_of(spec):
            write_atomically(self.marks / f"{layer.key}.layer", tag.rpartition(":")[2])
        self._context.note_build(sum(self._engine.layer_sizes(tag).values()))

    def _layers_by_image(self) -> dict[str, list[str]]:
        layers = defaultdict(list)
        for note in self.marks.glob("*.layer"):
            with suppress(OSError):
                layers[note.read_text()].append(note.stem)
        return layers

    def _built_images(self) -> Iterator[CacheItem]:
        with self._engine.client() as client:
            for image in client.api.images(name=REPOSITORY, filters={"label": LABEL}):
                for tag in image["RepoTags"] or ():
                    mark = self.marks / f"{tag.rpartition(':')[2]}.use"
                    if not mark.exists():
                        continue  # it belongs to another user's cache
                    files = [mark.with_suffix(".tar"), mark.with_suffix(".json")]
                    blocks = self._engine.layer_sizes(tag) | blocks_under(files[0])
                    used, remove = mark.stat().st_mtime, partial(self._engine.remove, tag)
                    yield CacheItem(f"image {tag}", used, blocks, mark, files, remove)
