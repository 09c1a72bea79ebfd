"""Writes some ops of a function as a function of their own.

Values from elsewhere become arguments. What a plain mlir-opt would not take there, such as an op
of another compiler, becomes a call that stands in for it.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from irkit.diagnostics.words import commas
from irkit.dumps.portable import UPSTREAM, portable
from irkit.dumps.spelled import ALIAS_USE, aliases_at, assignment, label, one_line, stretches
from irkit.ir.attributes import SymbolRef, quoted
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.registry import DEFINITIONS, Trait
from irkit.ir.types import UNKNOWN, VectorType
from irkit.ir.written import IMPLICIT
from irkit.syntax.properties import in_braces

# Ops whose regions mean the same in any function.
_STRUCTURED = (
    *("scf.for", "scf.if", "scf.while", "scf.execute_region", "scf.index_switch"),
    *("affine.for", "affine.if", "vector.mask", "memref.alloca_scope"),
)


def travels(op: Operation) -> bool:
    """Whether `op` is valid as it is written, away from its module."""
    if op.has(Trait.TERMINATOR):
        return bool(op.successors or (op.parent and travels(op.parent)))
    if op.regions:
        is_mask = op.is_a("vector.mask")
        return op.is_a(*_STRUCTURED) and not (is_mask and not all(o.definition for o in op.body))
    names_symbol = any(isinstance(attr, SymbolRef) for attr in op.attrs.values())
    return bool(op.successors or (op.definition and not names_symbol))


def _type(value: Value) -> str:
    return "index" if value.type is UNKNOWN else one_line(str(value.type))


class Cutout:
    """`kept` lies within `blocks`. With `calls` off, unknown ops stay ops."""

    def __init__(self, blocks: Sequence[Block], kept: Collection[Operation], calls: bool) -> None:
        self._blocks, self._kept, self._calls = blocks, kept, calls
        self._groups: dict[tuple[object, str], str] = {}
        self._taken: set[str] = set()
        self._defined: set[Value] = set()
        self._used: dict[Value, None] = {}
        self._declared: dict[tuple[str, str], str] = {}
        self._returned: list[Value] = []
        self._function: Operation | None = None  # set if it is kept whole
        self.needs_flag = False  # whether it has an op of an unregistered dialect

    def text(self, name: str) -> str:
        self._taken.add(name)
        constants = [op for op in self._kept if self._moves_up(op)]
        constants.sort(key=lambda op: op.place.offset)
        body = [line for op in constants for line in self._op(op, 1, None)]
        body += [line for n, block in enumerate(self._blocks) for line in self._top(block, n)]
        parameters = [value for value in self._used if value not in self._defined]
        parameters.sort(key=lambda value: value.op is not None)
        head = commas(f"{self._name(value)}: {_type(value)}" for value in parameters)
        results = f" -> ({commas(map(_type, self._returned))})" if self._returned else ""
        return self._file([f"func.func {SymbolRef((name,))}({head}){results} {{", *body, "}"])

    def whole_text(self, function: Operation) -> str:
        """For a `func.func` whose every op is kept: with its own signature and attributes."""
        self._taken.add(function.symbol or "")
        self._function = function
        return self._file(list(self._written(function, 0)))

    def _file(self, function: list[str]) -> str:
        lines = [f"func.func private {name}{type}" for (_, type), name in self._declared.items()]
        lines += function
        return "".join(f"{line}\n" for line in self._with_aliases(list(map(portable, lines))))

    def _moves_up(self, op: Operation) -> bool:
        """A constant from outside the blocks, or from inside an op that is left out."""
        for outer in (op, *op.ancestors()):
            if outer not in self._kept or outer.block in self._blocks:
                return outer not in self._kept
        return True

    def _with_aliases(self, lines: list[str]) -> list[str]:
        wanted = {name for line in lines for name in ALIAS_USE.findall(line)}
        definitions = []
        for name, value in reversed(aliases_at(next(iter(self._kept)).place).items()):
            if name in wanted:
                definitions.append(f"{name} = {portable(value)}")
                wanted.update(ALIAS_USE.findall(portable(value)))
        return [*reversed(definitions), *lines]

    def _fresh(self, wanted: str) -> str:
        name, number = wanted, 0
        while name in self._taken:
            number += 1
            name = re.sub(r"^%(?=\d)", "%v", f"{wanted}_{number}")
        self._taken.add(name)
        return name

    def _name(self, value: Value) -> str:
        group, mark, number = (value.name or "%unnamed").partition("#")
        if value.op and value.op not in self._kept:  # an argument cannot be one of a group
            group, mark, number = (
                re.sub(r"^%(\d+)#", r"%v\1#", value.name).replace("#", "_"),
                "",
                "",
            )
        if (value.owner, group) not in self._groups:
            self._groups[value.owner, group] = self._fresh(group)
        return self._groups[value.owner, group] + mark + number

    def _top(self, block: Block, number: int) -> Iterator[str]:
        if number:
            self._defined.update(block.arguments)
            yield label(block, self._name)
        last = block.last
        returns = last if last and last.is_a("func.return") and last in self._kept else None
        dangling: list[Value] | None = None if self._blocks[1:] else []
        for op in block:
            yield from self._op(op, 1, dangling) if op is not returns else ()
        if not (last and last.successors):
            own = returns.operands if returns else ()
            if dangling is not None:
                own = (*(value for value in own if isinstance(value.type, VectorType)), *dangling)
            self._returned = list(own)
            self._used.update(dict.fromkeys(own))
            values = f" {commas(map(self._name, own))} : {commas(map(_type, own))}" if own else ""
            yield f"  return{values}"

    def _op(self, op: Operation, depth: int, dangling: list[Value] | None) -> Iterator[str]:
        """`dangling` collects the results that only ops outside the cut use, if they can return."""
        if op not in self._kept or op.spelling == IMPLICIT:
            return
        self._defined.update(op.results)
        indent = "  " * depth
        returns = op.is_a("func.return") and op.parent is self._function
        if travels(op) or returns or self._stays_as_written(op):
            yield from self._written(op, depth)
        else:
            for child in op.children():
                yield from self._op(child, depth, dangling)
            if op.results or any(isinstance(value.type, VectorType) for value in op.operands):
                yield indent + assignment(op, self._name) + self._stand_in(op)
            return
        lost = [v for v in op.results if v.uses and not any(self._shows(u) for u, _ in v.uses)]
        if dangling is not None:
            dangling += lost
        elif lost and not (op.parent and op.parent.is_a("vector.mask")):
            yield indent + self._call("use", lost, ())

    def _shows(self, user: Operation) -> bool:
        """Whether the uses of `user` are all in the text."""
        has_vector = any(isinstance(value.type, VectorType) for value in user.operands)
        if user.is_a("func.return"):
            only_vectors = all(isinstance(value.type, VectorType) for value in user.operands)
            return user in self._kept and bool(only_vectors or self._function or self._blocks[1:])
        return user in self._kept and bool(travels(user) or user.results or has_vector)

    def _stays_as_written(self, op: Operation) -> bool:
        is_upstream = op.name.partition(".")[0] in UPSTREAM and op.name not in DEFINITIONS
        return not self._calls and is_upstream and not op.regions and op.next is not None

    def _written(self, op: Operation, depth: int) -> Iterator[str]:
        self._used.update(dict.fromkeys(op.operands))
        texts, regions = stretches(op, self._name)
        line = "  " * depth + assignment(op, self._name)
        line += in_braces(texts[0]) if op.definition else texts[0]
        for number, after in zip(regions, texts[1:], strict=True):
            yield f"{line}{{"
            yield from self._region(op.regions[number], depth)
            line = f"{'  ' * depth}}}{after}"
        yield line.rstrip()

    def _region(self, region: Region, depth: int) -> Iterator[str]:
        for block in region.blocks:
            self._defined.update(block.arguments)
            if block.header:
                yield "  " * depth + label(block, self._name)
            for op in block:
                yield from self._op(op, depth + 1, None)

    def _stand_in(self, op: Operation) -> str:
        if self._calls or op.definition:
            callee = op.attrs.get("callee")
            name = callee.path[-1] if isinstance(callee, SymbolRef) else op.name
            return self._call(name, op.operands, op.results)
        self.needs_flag = True
        is_foreign = op.name.partition(".")[0] not in UPSTREAM and "." in op.name
        name = quoted(op.name if is_foreign else f"unknown.{op.name}")
        type = self._signature(op.operands, op.results)
        return f"{name}({commas(map(self._name, op.operands))}) : {type}"

    def _signature(self, operands: Sequence[Value], results: Sequence[Value]) -> str:
        self._used.update(dict.fromkeys(operands))
        return f"({commas(map(_type, operands))}) -> ({commas(map(_type, results))})"

    def _call(self, name: str, operands: Sequence[Value], results: Sequence[Value]) -> str:
        type = self._signature(operands, results)
        if (name, type) not in self._declared:
            self._declared[name, type] = str(SymbolRef((self._fresh(name),)))
        return (
            f"func.call {self._declared[name, type]}({commas(map(self._name, operands))}) : {type}"
        )
