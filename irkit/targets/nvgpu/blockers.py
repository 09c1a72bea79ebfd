"""Where the blockers of `nvgpu` differ from those of `mma`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from irkit.diagnostics.findings import Reason, Related
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.core import Operation
from irkit.ir.types import MemRefType
from irkit.targets.common import codes as common_codes
from irkit.targets.mma import blockers, transfers
from irkit.targets.mma import codes as mma_codes
from irkit.targets.nvgpu import codes
from irkit.targets.nvgpu.lane_map import first_contract_user, role_of
from irkit.targets.nvgpu.prepare import GOAL

SLICE = "vector.extract_strided_slice"


def _transfer(op: Operation) -> Iterator[Reason]:
    transfer = Transfer(op)
    for reason in transfers.whole_tile(transfer):
        # The usual help, a broadcasting map, would miscompile here.
        is_rank = reason.code is mma_codes.RANK[READ]
        yield replace(reason, help=mma_codes.RANK[WRITE].help) if is_rank else reason
    if isinstance(type := transfer.base.type, MemRefType):
        yield from transfers.inner_stride(transfer, type)
    else:
        message = f"{transfer.base} is {type}, but each lane needs an address in a memref"
        yield Reason(common_codes.NOT_MEMREF[op.name], message)
    if op.name == WRITE:
        yield from transfers.permutation(transfer)


def _slice(op: Operation) -> Iterator[Reason]:
    contract = first_contract_user(op.result)
    if contract is None:
        message = f"no contract uses {op.result}, but a slice converts only as a contract's B or C"
        yield Reason(codes.SLICE_NO_CONTRACT_USER, message)
    elif role_of(op.result) == "A":
        yield Reason(
            codes.SLICE_OPERAND_A,
            f"{op.result} is A in the contract on line {contract.place.line}, but a slice converts "
            "only as B or C",
            related=(Related(contract.place, "takes it as its left operand"),),
        )


RULES: blockers.Rules = {
    **blockers.RULES,
    READ: _transfer,
    WRITE: _transfer,
    SLICE: _slice,
    CONTRACT: partial(blockers.contract_blockers, goal=GOAL),
}
