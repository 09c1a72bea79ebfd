"""The casts between tensors and buffers, which a partly bufferized function has."""

from irkit.execute.access import load, store
from irkit.execute.faults import Undefined
from irkit.execute.machine import Machine, semantics
from irkit.execute.memory import View
from irkit.execute.numbers import Function
from irkit.execute.semantics.memref import everything
from irkit.execute.semantics.tensor import empty
from irkit.execute.values import Lanes
from irkit.ir.core import Operation
from irkit.ir.types import MemRefType, shape_of


@semantics("bufferization", "to_tensor")
def _to_tensor(op: Operation, machine: Machine) -> Function:
    return lambda view: load(machine, everything(machine, view))


@semantics("bufferization", "to_buffer")
def _to_buffer(op: Operation, machine: Machine) -> Function:
    type = op.result.type_as(MemRefType)

    def run(tensor: Lanes) -> View:
        sizes = tensor.shape if type.shape is None else tensor.shape[: len(shape_of(type))]
        view = machine.allocate(op.result.name, type, sizes)
        store(machine, everything(machine, view), tensor)
        return view

    return run


@semantics("bufferization", "materialize_in_destination")
def _materialize(op: Operation, machine: Machine) -> Function:
    def run(tensor: Lanes, destination: View) -> None:
        if tensor.shape[: len(destination.sizes)] != destination.sizes:
            raise Undefined(f"{op.operands[0]} and {op.operands[1]} have different sizes")
        store(machine, everything(machine, destination), tensor)

    return (lambda tensor, _: tensor) if op.results else run


@semantics("bufferization", "alloc_tensor")
def _alloc_tensor(op: Operation, machine: Machine) -> Function:
    return (lambda tensor, *_: tensor) if op.group("copy") else empty(op, machine)
