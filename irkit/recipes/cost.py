"""What a kernel costs, counted in the IR that the real conversion gave."""

from collections.abc import Iterator, Sequence

from irkit.analysis.calls import Calls
from irkit.analysis.launches import Blocks, bytes_of
from irkit.diagnostics.errors import IrkitError
from irkit.dialects.constants import integer_of
from irkit.ir.core import Operation
from irkit.ir.structure import scope_of
from irkit.ir.types import MemRefType
from irkit.reading import parse
from irkit.recipes.records import KernelCost, KernelLaunch
from irkit.targets.common.recipes.route import Route

_LOOPS = ("scf.for", "affine.for")


def _step_of_k(product: Operation) -> Operation:
    """The innermost loop around `product`, or else its function."""
    return next((op for op in product.ancestors() if op.is_a(*_LOOPS)), scope_of(product))


def _straight_line(op: Operation) -> Iterator[Operation]:
    """The ops in `op`, without those in a loop."""
    for child in op.children():
        yield child
        if not child.is_a(*_LOOPS):
            yield from _straight_line(child)


def _scratch_bytes(function: Operation, calls: Calls) -> int:
    stack = (op.result.type for op in function.walk() if op.is_a("memref.alloca"))
    private = sum(
        bytes_of(type) for type in stack if isinstance(type, MemRefType) and not type.space
    )
    return private + Blocks(function, calls).bytes_in_use()


def cost_of(outputs: Sequence[str], route: Route, spills: int | None) -> KernelCost | None:
    """`outputs` are the stages of the build. None if irkit can read none that has the products."""
    text = next((text for text in outputs if any(name in text for name in route.products)), "")
    try:
        converted = parse(text, "<after the conversion>").root
    except IrkitError:
        return None
    if not (products := [op for op in converted.walk() if op.name in route.products]):
        return None
    step = list(_straight_line(_step_of_k(products[0])))
    calls = Calls(converted)
    return KernelCost(
        instructions=sum(op.name in route.products for op in step),
        loads=sum(op.name in route.loads and not route.is_copy_loop(op) for op in step),
        copy_loops=sum(op.is_a(*_LOOPS) or route.is_copy_loop(op) for op in step),
        barriers=sum(op.name in route.barriers for op in step),
        scratch_bytes=max(_scratch_bytes(each, calls) for each in set(map(scope_of, products))),
        all_barriers=sum(op.name in route.barriers for op in converted.walk()),
        spills=spills,
        spill_unit=route.spill_unit,
    )


def launches_in(kernel: Operation) -> list[KernelLaunch]:
    def sizes(op: Operation, what: str) -> tuple[int | None, ...]:
        return tuple(integer_of(op.operand(f"{what}_{axis}")) for axis in "xyz")

    return [
        KernelLaunch(
            str(op.attrs["kernel"]).rpartition("::")[2], sizes(op, "grid"), sizes(op, "block")
        )
        for op in kernel.walk()
        if op.is_a("gpu.launch_func")
    ]
