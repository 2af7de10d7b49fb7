"""Find an image's layers and settings, in an OCI layout or in what ``docker save`` writes."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from auditor.elf.image import Image
from auditor.errors import TargetError
from auditor.loader.root import Root

T = TypeVar("T")

MAX_MANIFESTS = 10_000
MAX_LAYERS = 1_000

_DIGEST = re.compile(r"[a-z0-9]+:[a-f0-9]{32,128}")
_NAMES = ("org.opencontainers.image.ref.name", "io.containerd.image.name")
_PROCESSORS = {"x86_64": "amd64", "aarch64": "arm64"}
"""Go's names, where they differ from the kernel's."""


class _Descriptor(Struct):
    digest: str
    size: int | None = None
    annotations: dict[str, str] | None = None


class _Manifest(Struct):
    """An index has ``manifests``, and an image has the rest."""

    manifests: list[_Descriptor] | None = None
    config: _Descriptor | None = None
    layers: list[_Descriptor] | None = None


class _Saved(Struct, rename="pascal"):
    config: str
    layers: list[str] | None = None
    repo_tags: list[str] | None = None


class Settings(Struct, frozen=True, rename="pascal"):
    env: list[str] | None = None
    working_dir: str | None = None


class _Config(Struct):
    os: str = "linux"
    architecture: str = ""
    config: Settings | None = None


class Description(NamedTuple):
    """One image."""

    tags: tuple[str, ...]
    platform: str
    """Such as ``linux/amd64``."""
    settings: Settings
    layers: tuple[tuple[str, int | None], ...]
    """The path of each, with its size if that is stated. The lowest comes first."""

    def is_called(self, name: str) -> bool:
        """By a tag, with or without its registry and repository, or by its platform."""
        return name == self.platform or any(f"/{tag}".endswith((f"/{name}", f":{name}")) for tag in self.tags)


class Store:
    """The files of a layout or an archive, which the user calls ``name``."""

    def __init__(self, name: str, files: Root) -> None:
        self._name = name
        self._files = files

    @property
    def holds_images(self) -> bool:
        return self._files.is_file("/oci-layout") or (
            self._files.is_file("/manifest.json") and b'"Layers"' in (self._files.read("/manifest.json") or b"")
        )

    def choose(self, wanted: str) -> tuple[Description, list[str]]:
        """The image that ``wanted`` names, or else the only one; and the other platforms that it is built for."""
        images = list(self._indexed() if self._files.is_file("/oci-layout") else self._saved())
        # Attestations are stored as images for the platform unknown/unknown.
        images = [each for each in images if each.platform.startswith("linux/")]
        if not images:
            raise TargetError(self._name, "it holds no image for Linux")
        called = [each for each in images if not wanted or each.is_called(wanted)]
        machine = os.uname().machine
        native = [each for each in called if each.platform == f"linux/{_PROCESSORS.get(machine, machine)}"]
        chosen = native if native and len({each.tags for each in called}) == 1 else called
        if len({(each.layers, repr(each.settings)) for each in chosen}) != 1:
            names = ", ".join(sorted({name for each in images for name in (*each.tags, each.platform)}))
            cause = "it holds several images" if chosen else f"it holds no image called {wanted}"
            raise TargetError(self._name, f"{cause}; add a colon and one of these to its name: {names}")
        if len(chosen[0].layers) > MAX_LAYERS:
            raise TargetError(self._name, f"refused: it has more than the limit of {MAX_LAYERS:,} layers")
        return chosen[0], sorted({each.platform for each in called} - {chosen[0].platform})

    def layer(self, path: str, size: int | None) -> Image:
        if not self._files.is_file(path):
            raise TargetError(self._name, f"its layer {path[1:]} is missing")
        content = self._files.open(path).image
        if size not in (None, len(content)):
            raise TargetError(self._name, f"its layer {path[1:]} has {len(content):,} bytes, and should have {size:,}")
        return content

    def _saved(self) -> Iterator[Description]:
        for saved in self._document("/manifest.json", list[_Saved])[:MAX_MANIFESTS]:
            layers = tuple((f"/{path}", None) for path in saved.layers or ())
            yield self._describe(tuple(saved.repo_tags or ()), f"/{saved.config}", layers)

    def _indexed(self) -> Iterator[Description]:
        pending: list[tuple[str, tuple[str, ...]]] = [("/index.json", ())]
        for path, tags in pending:
            manifest = self._document(path, _Manifest)
            if manifest.config:
                layers = tuple((self._path(each), each.size) for each in manifest.layers or ())
                yield self._describe(tags, self._path(manifest.config), layers)
            for inner in manifest.manifests or ():
                names = tuple(value for key, value in (inner.annotations or {}).items() if key in _NAMES)
                # Docker saves an image's whole list of platforms, but only the files of those that it has pulled.
                if path == "/index.json" or self._files.is_file(self._path(inner)):
                    pending.append((self._path(inner), tags or names))
            if len(pending) > MAX_MANIFESTS:
                raise TargetError(self._name, f"refused: it lists more than the limit of {MAX_MANIFESTS:,} manifests")

    def _describe(self, tags: tuple[str, ...], path: str, layers: tuple[tuple[str, int | None], ...]) -> Description:
        config = self._document(path, _Config)
        return Description(tags, f"{config.os}/{config.architecture}", config.config or Settings(), layers)

    def _path(self, descriptor: _Descriptor) -> str:
        if not _DIGEST.fullmatch(descriptor.digest):
            raise TargetError(self._name, f"not a readable image: {descriptor.digest[:80]!r} is not a digest")
        return "/blobs/" + descriptor.digest.replace(":", "/")

    def _document(self, path: str, shape: type[T]) -> T:
        if (content := self._files.read(path)) is None:
            raise TargetError(self._name, f"not a readable image: {path[1:]} is missing or unreadable")
        try:
            return msgspec.json.decode(content, type=shape)
        except (ValueError, RecursionError) as error:
            raise TargetError(self._name, f"not a readable image: {path[1:]}: {error}") from None
