"""Open an image: a ``docker save`` or OCI archive, an OCI layout, or a tar file of a root."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from auditor.config.variables import parse_variables
from auditor.elf.header import MAGIC
from auditor.elf.image import Image
from auditor.errors import TargetError
from auditor.inputs.containers.compression import compression_of, inflated_start, is_tar
from auditor.inputs.containers.scratch import Scratch
from auditor.inputs.containers.tars import Limits, Tar, TarMember
from auditor.inputs.images.manifests import Store
from auditor.inputs.images.root import ImageRoot
from auditor.inputs.images.tree import Tree
from auditor.inputs.kinds import split_tag
from auditor.loader.sysroot import Sysroot

MAX_KEPT = 256 << 30


class OpenedImage(NamedTuple):
    root: ImageRoot
    other_platforms: list[str]
    """Those that the same image is built for too, which are not read."""


def open_image(name: str) -> OpenedImage:
    """``name`` is a path, which a colon and a tag may follow. Raises `TargetError` for what is no sound image."""
    path, tag = split_tag(name)
    scratch = Scratch()
    if os.path.isdir(path):
        return _from_store(name, Store(path, Sysroot(path)), tag, scratch)
    archive = Image.of_file(path)
    _check_is_tar(archive)
    members = Tar(path, archive.open, scratch, Limits(len(archive), MAX_KEPT), archive.read).members()
    files = _root_of(name, members)
    if (store := Store(path, files)).holds_images:
        return _from_store(name, store, tag, scratch, len(archive))
    if tag:
        raise TargetError(path, f"it holds no image called {tag}, and no other")
    if not _is_system(files) and len(tops := files.names("/")) == 1:
        files = _root_of(name, _below(tops[0], members))
    if not _is_system(files):
        raise TargetError(path, "a tar file, but not of an image or a system's root; unpack it, and name the folder")
    return OpenedImage(files, [])


def _check_is_tar(archive: Image) -> None:
    start = inflated_start(archive.open())
    if (compression := compression_of(archive[:512])) and start and not is_tar(start):
        what = "a compressed ELF file or core dump" if start.startswith(MAGIC) else "compressed, but not a tar file"
        raise TargetError(archive.name, f"{what}; unpack it with `{compression.command} -d`")


def _from_store(name: str, store: Store, tag: str, scratch: Scratch, size: int | None = None) -> OpenedImage:
    description, other_platforms = store.choose(tag)
    layers = {path: store.layer(path, stated) for path, stated in description.layers}
    limits = Limits(size or sum(map(len, layers.values())), MAX_KEPT)

    def read(path: str) -> list[TarMember]:
        layer = layers[path]
        return Tar(f"{name}: {path[1:]}", layer.open, scratch, limits, layer.read).members(len(layer) > 0)

    # Inflating lets other threads run, and the largest layers should start first.
    paths = sorted(layers, key=lambda path: -len(layers[path]))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as threads:
        members = dict(zip(paths, threads.map(read, paths), strict=True))
    tree = Tree()
    for path, _ in description.layers:
        tree.add(f"{name}: {path[1:]}", members[path], is_layer=True)
    settings = description.settings
    root = ImageRoot(name, tree, parse_variables(settings.env or ()), settings.working_dir or "/")
    return OpenedImage(root, other_platforms)


def _root_of(name: str, members: list[TarMember]) -> ImageRoot:
    tree = Tree()
    tree.add(name, members, is_layer=False)
    return ImageRoot(name, tree, {})


def _is_system(files: ImageRoot) -> bool:
    """Whether it has ``/usr``, a shell or a loader. A program's own ``bin`` and ``lib`` are not enough."""
    libraries = (name for folder in ("/lib", "/lib64") for name in files.listing(folder).files)
    return files.is_folder("/usr") or files.is_file("/bin/sh") or any(name.startswith("ld") for name in libraries)


def _below(top: str, members: list[TarMember]) -> list[TarMember]:
    """The members of an archive that holds just the folder ``top``, as if it had been made inside that folder."""

    def inner(name: str) -> str:
        return os.path.normpath(name).lstrip("/").removeprefix(top)

    return [
        TarMember(
            inner(each.name), each.mode, inner(each.link) if each.is_hard_link else each.link, each.size, each.read
        )
        for each in members
    ]
