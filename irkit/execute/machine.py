"""The interpreter's core. Each op is turned into a Python function once, and then only called."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from irkit.diagnostics.errors import IrkitError
from irkit.dialects.amdgpu import is_fat_buffer
from irkit.dialects.hardware import is_workgroup
from irkit.execute.budget import BYTES_PER_ELEMENT, ELEMENTS_PER_STEP, Budget
from irkit.execute.faults import OverBudget, Undefined, Unsupported
from irkit.execute.memory import Buffer, View, evaluate, lay_out
from irkit.execute.numbers import Array, Function, carrier_of, epsilon_of, fitter, is_float
from irkit.execute.pages import PAGE
from irkit.execute.races import Conflict, Scope
from irkit.execute.sampling import Nesting, Sampling
from irkit.execute.threads import Launch, Threads
from irkit.execute.values import Index, Lanes, Shape, scalar_of, shape_at
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import SymbolRef
from irkit.ir.base import Type
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.floats import FORMATS
from irkit.ir.registry import Trait
from irkit.ir.structure import passed_values
from irkit.ir.types import F64, MemRefType, TensorType

if TYPE_CHECKING:
    from irkit.execute.batches import Batch

# Takes an op and gives the function from its operands to its result, or to a list of results.
Semantics = Callable[[Operation, "Machine"], Function]
Body = Callable[[Sequence[Any]], list[Any]]

_SEMANTICS: dict[str, Semantics] = {}
# Ops that the parser leaves opaque, but whose operands and types say all that a run needs.
_RUN_OPAQUE = ("nvvm.", "amdgpu.lds_barrier", "arm_sme.")
_LIGHT, _STEPS_OF_OTHERS = ("arith.", "index.", "math."), 4


def semantics(dialect: str, names: str) -> Callable[[Semantics], Semantics]:
    def register(build: Semantics) -> Semantics:
        _SEMANTICS.update({f"{dialect}.{name}": build for name in names.split()})
        return build

    return register


class _Code(NamedTuple):
    ops: list[tuple[Operation, Function]]
    steps: int
    elements: int  # that its ops handle in one thread


def ops_of(block: Block) -> list[Operation]:
    """Those that are run one after the other: all but the terminator, and a forall's inserts."""
    ops = [op for op in block if not op.has(Trait.TERMINATOR)]
    if block.last and block.last.is_a("scf.forall.in_parallel"):
        ops += block.last.children()
    return ops


class Machine:
    """Runs a function, and those that it calls, at one `vscale`. `reset` starts a new run.

    With `unrounded`, floats whose epsilon is at most that are computed in f64. Two orders of
    summing then give nearly the same, while a narrower type still rounds.
    """

    def __init__(
        self, function: Operation, vscale: int, launch: Launch, unrounded: float = 0.0
    ) -> None:
        importlib.import_module("irkit.execute.semantics")
        self.vscale, self.launch, self.unrounded = vscale, launch, unrounded
        self.root = [function, *function.ancestors()][-1]
        self.op = function  # the one that is running
        self.largest = 0  # elements in the largest value
        self.observe: Callable[[Value, Any], None] | None = None
        self._code: dict[Block, _Code] = {}
        self._all_elements = 0
        self._constants: set[Value] = set()  # and what is computed from them alone
        self.reset(Budget())

    def reset(self, budget: Budget) -> None:
        self.budget = budget
        self.values: dict[Value, Any] = {}
        self.threads = Threads(self.launch.subgroup_size, (self.launch.subgroup_size, 1, 1))
        self.globals: dict[Operation, View] = {}
        self.printed: list[tuple[Type, Lanes]] = []
        self.entered: set[Block] = set()
        self.has_saturated = False
        self.largest_sum = 0.0  # among the finite ones; known only if `unrounded`
        self.loop_indices: list[Index] = []  # of the linalg op that is running
        self.destinations: dict[Value, View] = {}  # what each running forall makes of its outputs
        self.batches: list[Batch] = []
        self.ordered: set[Operation] = set()  # loops whose iterations depend on each other
        self.sampling: Sampling | None = None
        self.nesting = Nesting()
        self.has_skipped = self.has_read_skipped = False
        # While the footprint of skipped iterations is found, the cells that they write.
        self.marks: dict[Buffer, Array] | None = None
        self.on_race: Callable[[Buffer, Conflict], None] = _refuse_race
        # Gives the cells of a global that has no initial value.
        self.fill: Callable[[str, Type, int], Array] | None = None

    def shape(self, value: Value) -> Shape:
        return shape_at(value.type, self.vscale)

    def indices(self, items: Sequence[Value | int]) -> list[Index]:
        """The numbers that these values and constants stand for now."""
        index, values = self.threads.index, self.values
        return [item if isinstance(item, int) else index(values[item]) for item in items]

    def applied(self, map: AffineMap, operands: Sequence[Value]) -> list[Index]:
        indices = self.indices(operands)
        return [evaluate(result, map, indices) for result in map.results]

    def build(self, op: Operation) -> Function:
        build = _SEMANTICS.get(op.name)
        with self._placing(op):
            if build is None or not (op.definition or op.name.startswith(_RUN_OPAQUE)):
                form = " in this form" if build else ""
                help = "lower it to vector, arith, memref and scf ops first"
                raise Unsupported(f"irkit cannot run `{op.name}`{form}", help=help)
            self._all_elements += (size := self.size_of(op.results))
            self.largest = max(self.largest, size)
            self.budget.require(self._all_elements * BYTES_PER_ELEMENT, "holding the vectors")
            is_derived = op.operands and not op.regions and self._constants.issuperset(op.operands)
            if not (op.has(Trait.CONSTANT) or is_derived):
                return build(op, self)
            # The other side may have folded this op, and so have rounded it.
            self._constants.update(op.results)
            unrounded, self.unrounded = self.unrounded, 0.0
            try:
                return build(op, self)
            finally:
                self.unrounded = unrounded

    def size_of(self, values: Sequence[Value]) -> int:
        """Elements in the largest of the scalars, vectors and fragments among `values`."""
        held = (value for value in values if not isinstance(value.type, MemRefType | TensorType))
        return max((math.prod(self.shape(value)) for value in held), default=0)

    def steps_of(self, block: Block) -> int:
        """Of one run of `block`, without the regions of its ops."""
        return self._code[block].steps if block in self._code else 1

    @contextmanager
    def _placing(self, op: Operation | None = None) -> Iterator[None]:
        try:
            yield
        except IrkitError as error:
            error.place = error.place or (op or self.op).place
            raise
        except (ValueError, LookupError, StopIteration) as error:
            # The verifier does not know every rule of every op, so NumPy may meet a misfit first.
            op = op or self.op
            message = f"irkit cannot run this `{op.name}`: its operands do not fit each other"
            raise Unsupported(message, op.place, "see whether mlir-opt accepts it") from error

    @contextmanager
    def running(self) -> Iterator[None]:
        """Around a whole run: whatever stops it becomes an error with the place of its op."""
        with self._placing(), np.errstate(all="ignore"):
            try:
                yield
            except RecursionError:
                raise OverBudget("calls nest deeper than the execution budget allows") from None
            except MemoryError:
                raise OverBudget("the run needs more memory than this machine has") from None
            except ZeroDivisionError:
                raise Undefined("an index is divided by zero") from None
            except OverflowError:
                raise Undefined("an index does not fit in 64 bits") from None

    def body(self, region: Region) -> Body:
        """A function from the region's arguments to the operands of the op that ends it."""
        for block in region.blocks:
            if block not in self._code:
                self._code[block] = _Code([], 0, 0)  # a recursive call meets it again
                try:
                    self._code[block] = self._compile(block)
                except IrkitError:
                    del self._code[block]
                    raise
        return lambda arguments: self._run(region.blocks[0], arguments) if region.blocks else []

    def _compile(self, block: Block) -> _Code:
        ops = ops_of(block)
        elements = sum(self.size_of((*op.results, *op.operands)) for op in ops)
        steps = 1 + sum(1 if op.name.startswith(_LIGHT) else _STEPS_OF_OTHERS for op in ops)
        return _Code([(op, self.build(op)) for op in ops], steps, elements)

    def execute(self, op: Operation, run: Function) -> None:
        self.bind(op.results, as_list(run(*[self.values[operand] for operand in op.operands])))

    def _run(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        values, observe = self.values, self.observe
        while True:
            code = self._code[block]
            self.budget.spend(code.steps + code.elements * self.threads.rows // ELEMENTS_PER_STEP)
            self.entered.add(block)
            self.bind(block.arguments, arguments)
            for op, run in code.ops:
                self.op = op
                result = run(*[values[operand] for operand in op.operands])
                if observe or isinstance(result, list):
                    self.bind(op.results, as_list(result))
                elif result is not None:
                    values[op.results[0]] = result
            last = block.terminator
            if last.name == "ub.unreachable":
                raise Undefined("the run reaches `ub.unreachable`", last.place)
            if not last.successors:
                return [values[operand] for operand in last.operands]
            self.op = last
            way = (
                0 if last.name == "cf.br" else 1 - self.agreed(values[last.operands[0]], "a branch")
            )
            block, arguments = last.successors[way], [values[v] for v in passed_values(last)[way]]

    def bind(self, names: Sequence[Value], values: Sequence[Any]) -> None:
        for name, value in zip(names, values, strict=True):
            self.values[name] = value
            if self.observe:
                self.observe(name, value)

    def agreed(self, value: Lanes, use: str) -> int:
        """The number in `value`, where irkit needs all threads to have the same."""
        number = self.threads.index(value, use)
        if not isinstance(number, int):
            raise Unsupported(f"irkit cannot run {use} that differs from thread to thread")
        return int(number)

    def call(self, function: Operation, arguments: Sequence[Any]) -> list[Any]:
        run, outer, caller = self.body(function.regions[0]), self.values, self.op
        self.values = {}
        results = run([*arguments, *self.attributions(function.body.arguments[len(arguments) :])])
        self.values, self.op = outer, caller
        return results

    def attributions(self, arguments: Sequence[Value]) -> list[Any]:
        """The workgroup and private buffers that a kernel declares."""
        if self.marks is not None:
            return [None] * len(arguments)
        return [self.allocate(v.name, v.type_as(MemRefType), self.shape(v)) for v in arguments]

    def allocate(self, name: str, type: MemRefType, sizes: Sequence[int]) -> View:
        """An unwritten buffer. Unless it is shared or a global, each thread has its own."""
        self.threads.require_order("an allocation")
        if min(sizes, default=0) < 0:
            raise Undefined(f"{name} would have the negative size {min(sizes)}")
        view = self.lay_out(name, type, sizes)
        buffer, size = view.buffer, view.buffer.size
        self.budget.hold(buffer, size * BYTES_PER_ELEMENT, name)
        buffer.cells, buffer.written = np.zeros(size, buffer.cells.dtype), True
        buffer.poison = np.ones(size, bool)
        if not buffer.is_shared and not name.startswith("@"):
            buffer.owner = self.threads
        return view

    def lay_out(self, name: str, type: MemRefType, sizes: Sequence[int], gap: int = 0) -> View:
        """A buffer whose cells the caller is to supply, and to charge to the budget."""
        element, inner = scalar_of(type), shape_at(type.element, self.vscale)
        self.budget.require(math.prod((*sizes, *inner, BYTES_PER_ELEMENT)), name)
        offset, strides, layout, span = lay_out(type, sizes, gap)
        size = max(span, 0) * math.prod(inner)
        self.budget.require(size * BYTES_PER_ELEMENT // PAGE, name)
        cells = np.broadcast_to(np.zeros(1, carrier_of(element)), size)
        buffer = Buffer(name, element, cells, is_workgroup(type))
        # mlir-opt renames values, so only a global is known again by its name.
        buffer.key = name if name.startswith("@") else type
        buffer.whole = (offset, tuple(sizes), strides) if not layout and not inner else None
        view = View(buffer, element, inner, offset, tuple(sizes), strides, layout=layout)
        return view.as_fat_buffer() if is_fat_buffer(type) else view

    def rounds_to(self, type: Type) -> Type:
        """The type that arithmetic on `type` is rounded to."""
        if self.unrounded and str(type) in FORMATS and epsilon_of(type) <= self.unrounded:
            return F64
        return type

    def note_sum(self, data: Array) -> None:
        largest = np.max(np.abs(data), where=np.isfinite(data), initial=self.largest_sum)
        self.largest_sum = float(largest)

    def summed(self, exact: Array, type: Type) -> Array:
        """A sum or product of many terms in `type`, whose order is open."""
        if self.unrounded and is_float(type):
            exact = exact + 0.0  # whether a sum of -0.0 keeps its sign depends on where it starts
            self.note_sum(exact)
        result: Array = fitter(self.rounds_to(type))(exact)
        return result


def as_list(result: Any) -> list[Any]:
    return result if isinstance(result, list) else [] if result is None else [result]


def _refuse_race(_buffer: Buffer, conflict: Conflict) -> None:
    if not conflict.latent or conflict.scope is Scope.BLOCK:
        raise conflict.error


def symbol_named(user: Operation, name: SymbolRef) -> Operation:
    """The function or global that `user` refers to."""
    scopes = [user, *user.ancestors()]
    for region in (op.block.region for op in scopes if op.block):
        candidates = [op for block in region.blocks for op in block]
        for part in name.path:
            found = next((op for op in candidates if op.symbol == part), None)
            candidates = list(found.children()) if found else []
        if found:
            return found
    raise Unsupported(f"{name} is not in this module", help="add its definition")
