"""Deep copies, so that a pass never changes the caller's module."""

from collections.abc import Container, Iterator

from irkit.ir.core import Block, Operation, Region, Value


def clone(root: Operation, emptied: Container[Operation] = ()) -> Operation:
    """A copy of `root` with the same names, text and use-list order.

    The copies of the functions in `emptied` have no body, like declarations.
    """
    values: dict[Value, Value] = {}
    blocks: dict[Block, Block] = {}

    def copy_values(originals: tuple[Value, ...], owner: Operation | Block) -> tuple[Value, ...]:
        fresh = tuple([Value(value.type, owner, value.name) for value in originals])
        values.update(zip(originals, fresh, strict=True))
        return fresh

    def copy_block(block: Block, region: Region) -> Block:
        new = blocks[block] = Block(region, block.label)
        new.header, new.margin = block.header, block.margin
        new.arguments = copy_values(block.arguments, new)
        for op in block:
            new.link(copy_op(op))
        return new

    def copy_op(op: Operation) -> Operation:
        new = Operation(op.name, attrs=op.attrs)
        new.definition, new.stamps = op.definition, op.stamps
        new.place, new.made_by, new.debug_location = op.place, op.made_by, op.debug_location
        new.spelling, new.margin = op.spelling, op.margin
        new.results = copy_values(op.results, new)
        for region in op.regions:
            new_region = Region(new)
            new_region.tail = region.tail
            kept = () if op in emptied else region.blocks
            new_region.blocks = tuple([copy_block(block, new_region) for block in kept])
            new.regions += (new_region,)
        return new

    copy = copy_op(root)
    # Operands come last, since a use may stand before its definition.
    for op, new in twins(root, copy):
        new.operands = tuple([values[operand] for operand in op.operands])
        if op.successors:
            new.successors = tuple([blocks[block] for block in op.successors])
        new.add_uses()
    values.clear()  # the functions above refer to each other, so they outlive this call
    return copy


def twins(root: Operation, copy: Operation) -> Iterator[tuple[Operation, Operation]]:
    """Each op of an unedited `copy` after its original, and after the ops in its regions."""
    for op, new in zip(root.children(), copy.children(), strict=False):
        if new.regions:
            yield from twins(op, new)
        yield op, new
