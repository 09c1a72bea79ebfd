"""Op definitions by name. A dialect is imported when one of its ops is first met."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from irkit.ir.base import Attribute
from irkit.ir.signature import Signature

if TYPE_CHECKING:
    from irkit.ir.core import Operation, Value
    from irkit.ir.folds import Folder


class Trait(Enum):
    __hash__ = object.__hash__  # Enum's own is slow, and each op is asked for its traits often

    ANY_SIZES = auto()  # how it reads and verifies does not depend on the sizes of a memref
    COMMUTATIVE = auto()
    CONSTANT = auto()  # its `value` attribute is its result
    ELEMENTWISE = auto()
    GRAPH = auto()  # its regions need no terminator, and no definitions before uses
    ISOLATED = auto()  # its regions see no value from outside
    LOOP = auto()  # its last operands, last block arguments and results are the carried values
    MASKABLE = auto()
    STRUCTURED = auto()  # a linalg op: it has one region, which its custom form may leave out
    TERMINATOR = auto()
    VIEW = auto()  # its result is the memory of its first operand


class Effect(Enum):
    """What an op does besides giving results. It is kept when unused only from WRITE on."""

    NONE = auto()
    READ = auto()
    ALLOCATE = auto()
    NESTED = auto()  # whatever the ops in its regions do
    WRITE = auto()
    UNKNOWN = auto()


class Violation(NamedTuple):
    """Why an op does not verify. `rule` lets a caller tell causes apart."""

    message: str
    rule: str = ""
    value: Value | None = None


@dataclass(slots=True, eq=False)
class OpDef:
    name: str
    operands: Signature
    results: Signature
    attrs: Mapping[str, type[Attribute]]
    same_type: tuple[str, ...]
    regions: int | None  # None: any number
    successors: int
    terminator: str  # what must end each block, if only one op may
    traits: frozenset[Trait]
    effect: Effect | Callable[[Operation], Effect]
    verify: Callable[[Operation], Iterable[Violation | str]] | None
    folders: list[Folder] = field(default_factory=list)


DEFINITIONS: dict[str, OpDef] = {}
# Real ops that stay opaque, though their names are a letter away from typed ones.
UNTYPED: set[str] = set()
CHECKED_NAMES: set[str] = set()
_DIALECT_MODULES: dict[str, str] = {}


def register_dialect(prefix: str, module: str) -> None:
    _DIALECT_MODULES[prefix] = module


def load_dialect(name: str) -> None:
    """Import the dialect of the op or type called `name`, if irkit has it."""
    if module := _DIALECT_MODULES.get(name.partition(".")[0]):
        importlib.import_module(module)


def definition_of(name: str) -> OpDef | None:
    if name not in DEFINITIONS:
        load_dialect(name)
    return DEFINITIONS.get(name)


def check_op_names(names: Iterable[str]) -> None:
    """Raises ValueError for a name that no typed op has, since no op could ever match it.

    A dialect that is not loaded yet is not loaded just for this. The tests load them all.
    """
    for name in names:
        module = _DIALECT_MODULES.get(name.partition(".")[0])
        if module is None or (module in sys.modules and name not in DEFINITIONS):
            raise ValueError(f"irkit defines no op {name!r}")
        CHECKED_NAMES.add(name)
