"""A system that lies in a folder of another, such as an unpacked container."""

from collections.abc import Hashable

from auditor.loader.root import Candidate, Layer, Root
from auditor.loader.sysroot import follow_links


class NestedRoot(Layer):
    """Resolves as after chroot, but its real paths start with ``top``, so one report can hold several systems."""

    def __init__(self, base: Root, top: str) -> None:
        super().__init__(base)
        self.top = top

    @property
    def cwd(self) -> str:
        return self.top

    def is_on_this_machine(self, path: str) -> bool:
        return False

    def _in_base(self, path: str) -> str:
        return self.real(path)

    def _open(self, path: str) -> tuple[Hashable, Candidate]:
        return (candidate := self._base.open(self.real(path))), candidate

    def _resolve(self, path: str) -> str:
        return self.top + follow_links(self._from_top(path), lambda inner: self.look(self.top + inner)).rstrip("/")

    def _from_top(self, path: str) -> str:
        return path.removeprefix(self.top) or "/" if f"{path}/".startswith(f"{self.top}/") else path
