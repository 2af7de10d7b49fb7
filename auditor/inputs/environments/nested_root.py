"""A system that lies in a folder of another, such as an unpacked container."""

from auditor.loader.root import Layer, Root
from auditor.loader.sysroot import Sysroot


class NestedRoot(Layer):
    """Resolves as after chroot, but its real paths start with ``top``, so one report can hold several systems."""

    def __init__(self, base: Root, top: str) -> None:
        super().__init__(base)
        self.top = top
        self._inside = Sysroot(base.outside(top))

    @property
    def cwd(self) -> str:
        return self.top

    def outside(self, path: str) -> str:
        return self._inside.outside(self._from_top(path))

    def _resolve(self, path: str) -> str:
        return self.top + self._inside.real(self._from_top(path)).rstrip("/")

    def _from_top(self, path: str) -> str:
        return path.removeprefix(self.top) or "/" if f"{path}/".startswith(f"{self.top}/") else path
