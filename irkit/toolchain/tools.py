"""The programs that go with an mlir-opt: those of its own LLVM, and the vendors' checkers."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from irkit.diagnostics.errors import IrkitError
from irkit.toolchain import program

# Those that must be of the same release as mlir-opt, and Debian's package for each.
_OF_LLVM = {"mlir-translate": "mlir-{}-tools", "llc": "llvm-{}"}
_SOURCES = {
    "ptxas": "It comes with the CUDA toolkit, and with `pip install nvidia-cuda-nvcc`.",
    "spirv-val": "It comes with SPIRV-Tools.",
}


class MissingToolError(IrkitError):
    """A program is not installed."""


class ToolError(IrkitError):
    """A program has refused its input."""


class Toolchain:
    """Its programs run in `folder`."""

    def __init__(self, mlir_opt: str | None, folder: Path) -> None:
        self.folder = folder
        self._mlir_opt = program.find(mlir_opt)
        self.version = program.version_of(self._mlir_opt)
        self._release = self.version.partition(".")[0]

    def find(self, name: str) -> str | None:
        """The absolute path of a program."""
        if name == "mlir-opt":
            return str(Path(self._mlir_opt).absolute())
        names = [name]
        if name in _OF_LLVM:
            beside = Path(self._mlir_opt).resolve().with_name(name)
            names = [str(beside), f"{name}-{self._release}", name]
        found = next(filter(None, map(shutil.which, names)), None)
        return found and str(Path(found).absolute())

    def missing(self, name: str) -> MissingToolError:
        package = _OF_LLVM.get(name, "").format(self._release)
        help = f"Debian has it in {package}." if package else _SOURCES.get(name, "")
        return MissingToolError(f"there is no `{name}` on PATH", help=help)

    def call(self, name: str, arguments: Sequence[str], given: str = "") -> program.ProcessResult:
        if not (path := self.find(name)):
            raise self.missing(name)
        return program.run(path, arguments, given, self.folder)

    def run(self, name: str, arguments: Sequence[str], given: str = "") -> str:
        """Gives what it prints on standard error. Raises ToolError if it fails."""
        done = self.call(name, arguments, given)
        if done.status:
            raise ToolError(f"`{name}` {done.ending}")
        return done.errors
