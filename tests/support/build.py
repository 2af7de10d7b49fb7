"""Build small libraries and programs from a few lines of C.

blas = build.library("lib/libblas.so", defines=["dgemm_"])
app = build.library("libapp.so", calls=["dgemm_"], needs=[blas], runpath="$ORIGIN/lib")
"""

import atexit
import functools
import shlex
import subprocess
import tempfile
from pathlib import Path


class Builder:
    """Compiles into one folder, and leaves nothing there but what was asked for."""

    def __init__(self, root, compiler="gcc"):
        self.root = Path(root).resolve()
        self.compiler = compiler

    def library(self, name, source="", *, soname=True, flags=(), **options):
        """A shared library. Its SONAME is its file name, unless `soname` is another string or None."""
        soname = Path(name).name if soname is True else soname
        naming = _linker("-soname", soname) if soname else []
        return self._link(name, source, flags=["-shared", "-fPIC", *naming, *flags], **options)

    def program(self, name, source="int main(void) { return 0; }", **options):
        """An executable. The source holds `main`."""
        return self._link(name, source, **options)

    def write(self, name, content):
        """Any other file, from text or bytes."""
        path = self._place(name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def symlink(self, name, destination):
        path = self._place(name)
        path.symlink_to(destination)
        return path

    def _link(
        self,
        name,
        source,
        *,
        defines=(),
        calls=(),
        needs=(),
        rpath=None,
        runpath=None,
        versions=None,
        flags=(),
        compiler=None,
    ):
        """Compile and link one file.

        defines, calls: names of functions to export, and to call through the PLT.
        needs: in order. A Path is linked against; a string becomes a DT_NEEDED entry as it is, and need not exist.
        rpath, runpath: the text of the tag; the linker writes only one of the two.
        versions: the text of a version script.
        """
        compiler = compiler or self.compiler
        output = self._place(name)
        with tempfile.TemporaryDirectory() as folder:
            scratch = Builder(folder)
            code = scratch.write("source.c", _shorthand(defines, calls) + source + "\n")
            command = [*shlex.split(compiler), "-o", output, code, "-w", "-fno-builtin"]
            command += _linker("--no-as-needed", "--allow-shlib-undefined")
            command += [_stub(need, compiler) if isinstance(need, str) else need for need in needs]
            if rpath is not None:
                command += _linker("--disable-new-dtags", "-rpath", rpath)
            if runpath is not None:
                command += _linker("--enable-new-dtags", "-rpath", runpath)
            if versions is not None:
                command += _linker("--version-script", scratch.write("versions.map", versions))
            result = subprocess.run([*command, *flags], capture_output=True, text=True)
        assert result.returncode == 0, f"cannot build {name}:\n{result.stderr}"
        return output

    def _place(self, name):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


_STUBS = tempfile.TemporaryDirectory(prefix="stubs-")
atexit.register(_STUBS.cleanup)


@functools.cache
def _stub(soname, compiler):
    """An empty library, to link against for the sake of its name."""
    return Builder(tempfile.mkdtemp(dir=_STUBS.name), compiler).library("stub.so", soname=soname)


def _linker(*arguments):
    """Unlike -Wl, -Xlinker passes commas and empty strings through."""
    return [word for argument in arguments for word in ("-Xlinker", str(argument))]


def _shorthand(defines, calls):
    lines = [f"int {name}() {{ return 0; }}" for name in defines]
    if calls:
        lines += [f"int {name}();" for name in calls]
        body = " ".join(f"{name}();" for name in calls)
        lines.append(f"__attribute__((used)) static void make_calls(void) {{ {body} }}")
    return "".join(f"{line}\n" for line in lines)
