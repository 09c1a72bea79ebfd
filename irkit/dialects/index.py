"""`index.constant`, since a constant index can prove a transfer in bounds."""

from pathlib import Path

from irkit.dialects.define import Dialect
from irkit.ir.attributes import Number
from irkit.ir.registry import Trait
from irkit.ir.types import INDEX

index = Dialect("index", Path(__file__).with_suffix(".lark"))

index.op(
    "constant",
    "-> result:index",
    "constant {} $value",
    Trait.CONSTANT,
    attrs={"value": Number},
    complete=lambda draft, value: draft.attrs.update(value=Number.of(value, INDEX)),
)
