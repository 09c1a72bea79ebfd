"""A parsed text, as users hold it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Protocol, runtime_checkable

from irkit.diagnostics.display import Displayable
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Source
from irkit.ir.core import Operation
from irkit.syntax.parser import parse_chunks
from irkit.syntax.printer import print_root
from irkit.syntax.text import chunk_spans


class Module(Displayable):
    """Verified IR. `str` gives its text back as it was written. Nothing in irkit changes it."""

    def __init__(self, root: Operation) -> None:
        self.root = root

    @property
    def source(self) -> Source:
        return self.root.place.source

    @classmethod
    def of_chunks(cls, chunks: Iterable[Operation | IrkitError]) -> Module:
        """One module with a region for each chunk. Raises the first chunk's error."""
        roots = []
        for chunk in chunks:
            if isinstance(chunk, IrkitError):
                raise chunk
            roots.append(chunk)
        root = roots[0]
        root.regions = tuple(chunk.regions[0] for chunk in roots)
        for region in root.regions:
            region.parent = root
        return cls(root)

    @classmethod
    def parse(cls, source: Source) -> Module:
        return cls.of_chunks(parse_chunks(source, chunk_spans(source.text)))

    def __str__(self) -> str:
        return print_root(self.root)


@runtime_checkable
class HoldsModule(Protocol):
    """A pass log or one of its dumps, which may stand wherever a module does."""

    def as_module(self, target: str, /) -> Module: ...

    def as_modules(self, target: str, /) -> Iterator[Module]:
        """All that the target's pass saw, the worst first."""


class Halfway(Module):
    """IR between two steps that belong together, such as a loop's and its yield's.

    It prints, but does not verify.
    """
