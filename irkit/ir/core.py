"""Values, operations, blocks and regions.

Only the parser and the rewriter's edits change them.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import MappingProxyType
from typing import TypeVar

from irkit.diagnostics.places import Place, Source
from irkit.ir.attributes import Attributes, String
from irkit.ir.base import Attribute, Type
from irkit.ir.registry import CHECKED_NAMES, OpDef, Trait, check_op_names, definition_of
from irkit.ir.written import Margin, Spelling

A = TypeVar("A", bound=Attribute)
T = TypeVar("T", bound=Type)

NOWHERE = Place(Source("", "<unknown>"), 0, 0)
NO_ATTRIBUTES: Attributes = MappingProxyType({})
_NO_MARGIN = Margin()

# Each use is stamped when it is made. Sorting by stamp gives MLIR's use-list order, on which
# fragment roles depend, and putting a stamp back restores that order on undo.
next_stamp = itertools.count(1).__next__
# In place of an operand number: the user's operands must be searched for it.
_SEARCH = -1
_FEW_OPERANDS = 16


class Value:
    """The result of an op or the argument of a block. `name` is as a use writes it: `%r#1`."""

    __slots__ = ("_users", "name", "owner", "type")

    def __init__(self, type: Type, owner: Operation | Block, name: str = "") -> None:
        self.type = type
        self.owner = owner
        self.name = name
        # Most values have one user, and a table is over three times the size of a value.
        self._users: Operation | dict[Operation, int] | None = None

    @property
    def uses(self) -> Uses:
        return Uses(self)

    def _add_use(self, user: Operation, number: int) -> None:
        users = self._users
        if not users:
            self._users = user if len(user.operands) <= _FEW_OPERANDS else {user: number}
        elif isinstance(users, dict):
            users[user] = _SEARCH if user in users else number
        elif users is not user:
            self._users = {users: _SEARCH, user: number}

    def _drop_user(self, user: Operation) -> None:
        if isinstance(self._users, dict):
            self._users.pop(user, None)
        elif self._users is user:
            self._users = None

    @property
    def op(self) -> Operation | None:
        """The defining op; None for a block argument."""
        return self.owner if isinstance(self.owner, Operation) else None

    def defined_by(self, *names: str) -> Operation | None:
        owner = self.owner
        return owner if isinstance(owner, Operation) and owner.is_a(*names) else None

    def ordered_uses(self) -> list[tuple[Operation, int]]:
        """(user, operand number) pairs, newest first."""
        return sorted(self.uses, key=lambda use: (use[0].stamp_of(use[1]), use[1]), reverse=True)

    @property
    def users(self) -> list[Operation]:
        """Each user once, newest first."""
        if isinstance(self._users, Operation):
            return [self._users]
        return list(dict.fromkeys(user for user, _ in self.ordered_uses()))

    @property
    def only_user(self) -> Operation | None:
        """The user, if there is exactly one use."""
        uses = list(itertools.islice(self.uses, 2))
        return uses[0][0] if len(uses) == 1 else None

    def type_as(self, kind: type[T]) -> T:
        """The type, which the verifier has shown to be a `kind`."""
        assert isinstance(self.type, kind)
        return self.type

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<{self.name} : {self.type}>"


class Uses:
    """A value's (user, operand number) pairs, as they stand at each moment."""

    __slots__ = ("_value",)

    def __init__(self, value: Value) -> None:
        self._value = value

    def __bool__(self) -> bool:
        return bool(self._value._users)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __iter__(self) -> Iterator[tuple[Operation, int]]:
        value, users = self._value, self._value._users or {}
        for user, number in (users if isinstance(users, dict) else {users: _SEARCH}).items():
            if number == _SEARCH:
                yield from ((user, n) for n, each in enumerate(user.operands) if each is value)
            else:
                yield user, number


class Operation:
    """One op. It is opaque if it has no `definition`.

    `place` is in the user's text. An op that a pattern made has the place of the op that it
    came from, and the pattern's name in `made_by`.
    """

    __slots__ = (
        "attrs",
        "block",
        "debug_location",
        "definition",
        "made_by",
        "margin",
        "name",
        "next",
        "operands",
        "place",
        "previous",
        "regions",
        "results",
        "spelling",
        "stamps",
        "successors",
    )

    def __init__(
        self,
        name: str,
        operands: Sequence[Value] = (),
        result_types: Iterable[Type] = (),
        attrs: Attributes = NO_ATTRIBUTES,
    ) -> None:
        self.name = sys.intern(name)
        self.definition: OpDef | None = definition_of(name)
        self.operands = tuple(operands)
        self.stamps: int | tuple[int, ...] = 0  # one for all uses, or one for each
        self.results = tuple([Value(type, self) for type in result_types])
        self.attrs = attrs
        self.regions: tuple[Region, ...] = ()
        self.successors: tuple[Block, ...] = ()
        self.block: Block | None = None
        self.previous: Operation | None = None
        self.next: Operation | None = None
        self.place = NOWHERE
        self.made_by = ""
        self.spelling: Spelling | None = None
        self.margin = _NO_MARGIN
        self.debug_location = ""

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def parent(self) -> Operation | None:
        return self.block.region.parent if self.block else None

    @property
    def symbol(self) -> str | None:
        name = self.attrs.get("sym_name")
        return name.text if isinstance(name, String) else None

    def is_a(self, *names: str) -> bool:
        """Whether this is a typed op with one of these names."""
        if not CHECKED_NAMES.issuperset(names):
            check_op_names(names)
        return self.name in names and self.definition is not None

    def has(self, trait: Trait) -> bool:
        return self.definition is not None and trait in self.definition.traits

    def attr(self, name: str, kind: type[A]) -> A:
        """An attribute that the verifier has shown to be a `kind`."""
        attribute = self.attrs[name]
        assert isinstance(attribute, kind)
        return attribute

    def group(self, name: str) -> tuple[Value, ...]:
        """The operands that the op's definition lists under `name`."""
        assert self.definition
        return self.operands[self.definition.operands.spans(len(self.operands), self.attrs)[name]]

    def operand(self, name: str) -> Value:
        return self.group(name)[0]

    def optional(self, name: str) -> Value | None:
        return next(iter(self.group(name)), None)

    def ancestors(self) -> Iterator[Operation]:
        op = self.parent
        while op:
            yield op
            op = op.parent

    def blocks(self) -> Iterator[Block]:
        for region in self.regions:
            yield from region.blocks

    def children(self) -> Iterator[Operation]:
        for block in self.blocks():
            yield from block

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    def walk(self) -> Iterator[Operation]:
        """Every op nested in this one, each before those in its regions."""
        stack = [self.children()]
        while stack:
            for op in stack[-1]:
                yield op
                if op.regions:
                    stack.append(op.children())
                    break
            else:
                stack.pop()

    def stamp_of(self, operand: int) -> int:
        return self.stamps if isinstance(self.stamps, int) else self.stamps[operand]

    def add_uses(self) -> None:
        if self.operands and not self.stamps:
            self.stamps = next_stamp()
        for number, operand in enumerate(self.operands):
            operand._add_use(self, number)

    def drop_uses(self) -> None:
        for operand in self.operands:
            operand._drop_user(self)

    def __repr__(self) -> str:
        return f"<{self.name} from {self.place}>"


class Block:
    """A linked list of ops. `header` is the label as written, or None if it must be made anew."""

    __slots__ = ("arguments", "first", "header", "label", "last", "margin", "region")

    def __init__(self, region: Region, label: str = "") -> None:
        self.region = region
        self.label = label
        self.header: str | None = None
        self.margin = _NO_MARGIN
        self.arguments: tuple[Value, ...] = ()
        self.first: Operation | None = None
        self.last: Operation | None = None

    def __iter__(self) -> Iterator[Operation]:
        op = self.first
        while op:
            yield op
            op = op.next

    @property
    def terminator(self) -> Operation:
        assert self.last
        return self.last

    def link(self, op: Operation, before: Operation | None = None) -> None:
        previous = before.previous if before else self.last
        op.block = self
        self._join(previous, op)
        self._join(op, before)

    def unlink(self, op: Operation) -> None:
        self._join(op.previous, op.next)
        op.block = op.previous = op.next = None

    def _join(self, left: Operation | None, right: Operation | None) -> None:
        if left:
            left.next = right
        else:
            self.first = right
        if right:
            right.previous = left
        else:
            self.last = left


class Region:
    """`tail` is the text between the last op and the closing brace."""

    __slots__ = ("blocks", "parent", "tail")

    def __init__(self, parent: Operation) -> None:
        self.parent = parent
        self.blocks: tuple[Block, ...] = ()
        self.tail = ""
