"""Pull base images, and remember which we pulled, since only those are ours to remove."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from repromatrix.backends.docker.engine import Engine
from repromatrix.backends.protocol import BackendContext
from repromatrix.digest import digest
from repromatrix.store.gc import CacheItem, in_use
from repromatrix.system.folders import hold
from repromatrix.system.textfile import write_atomically


class _Pulled(BaseModel):
    name: str
    digest: str
    """Results are stored under this, so it is kept after the image is removed."""
    image_id: str | None
    """None once we have removed it, so that a copy which the user pulls is safe."""


class BaseImages:
    def __init__(self, engine: Engine, context: BackendContext) -> None:
        self._engine = engine
        self._context = context
        self._folder = context.settings.cache.resolve() / "images"
        self._digests: dict[str, str] = {}

    def known_digest(self, name: str) -> str | None:
        """Return the digest of an image that is here, or that was until we removed it."""
        if name not in self._digests:
            if found := self._engine.image_digest(name):
                self._digests[name] = found
            elif (pulled := self._read(self._record(name))) and not pulled.image_id:
                self._digests[name] = pulled.digest
        return self._digests.get(name)

    def digest(self, name: str, setting: str) -> str:
        """Return an image's digest, and pull it only if nothing else tells that."""
        if known := self.known_digest(name):
            return known
        with self.use(name, setting):
            return self._digests[name]

    @contextmanager
    def use(self, name: str, setting: str) -> Iterator[None]:
        """Pull an image if need be, and keep `gc` from it meanwhile."""
        record = self._record(name)
        with in_use(record.with_suffix(".use")):
            with hold(record.with_suffix(".pulling")):
                found = self._engine.image_digest(name)
                self._digests[name] = found or self._pull(name, setting, record)
            yield

    def is_the_users(self, name: str) -> bool:
        """Tell whether the engine holds an image that we may not remove."""
        pulled, image_id = self._read(self._record(name)), self._id_of(name)
        return image_id is not None and not (pulled and pulled.image_id == image_id)

    def held(self) -> set[str]:
        return {pulled.name for _, pulled in self._ours()}

    def cache_items(self) -> Iterator[CacheItem]:
        for record, pulled in self._ours():
            mark = record.with_suffix(".use")
            # A history names only the top layer of a pulled image.
            blocks = self._engine.layer_sizes(pulled.name)
            blocks[pulled.name] = max(self._size_of(pulled.name) - sum(blocks.values()), 0)
            yield CacheItem(
                f"base image {pulled.name}",
                mark.stat().st_mtime,
                blocks,
                mark,
                paths=[],
                remove_rest=partial(self._remove, record, pulled),
                is_download=True,
                holds=frozenset([pulled.name]),
            )

    def _pull(self, name: str, setting: str, record: Path) -> str:
        with self._engine.client() as client:
            before = client.api.images(quiet=True)
        found = self._engine.get(name, setting)
        image_id = self._id_of(name)
        # The user may have had this very image, under another name or none.
        if image_id and image_id not in before:
            pulled = _Pulled(name=name, digest=found, image_id=image_id)
            write_atomically(record, pulled.model_dump_json())
            self._context.note_pull(self._size_of(name))
        return found

    def _remove(self, record: Path, pulled: _Pulled) -> None:
        self._engine.remove(pulled.name)
        removed = _Pulled(name=pulled.name, digest=pulled.digest, image_id=None)
        write_atomically(record, removed.model_dump_json())

    def _ours(self) -> Iterator[tuple[Path, _Pulled]]:
        for record in self._folder.glob("base-*.json"):
            pulled = self._read(record)
            if not (pulled and pulled.image_id and record == self._record(pulled.name)):
                continue
            if pulled.image_id == self._id_of(pulled.name):
                yield record, pulled

    def _record(self, name: str) -> Path:
        # Several engines may use one cache, as when hosts share a home folder.
        info = self._engine.info
        return self._folder / f"base-{digest(info['Name'], info['DockerRootDir'], name)}.json"

    def _read(self, record: Path) -> _Pulled | None:
        with suppress(OSError, ValueError):
            return _Pulled.model_validate_json(record.read_bytes())
        return None

    def _id_of(self, name: str) -> str | None:
        return self._engine.inspect(name).get("Id")

    def _size_of(self, name: str) -> int:
        # With the containerd store, an image's own `Size` is that of its compressed layers.
        with self._engine.client() as client:
            return sum(layer["Size"] for layer in client.api.history(name))
