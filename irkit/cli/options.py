"""The flags that several verbs, and `%%mlir`, have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

from irkit.targets import BACKENDS, TARGETS

C = TypeVar("C", bound=Callable[..., Any])

notes_option = click.option(
    "--all", "notes", is_flag=True, help="Add notes: why each other pattern declined."
)


def target_option_for(default: str) -> Callable[[C], C]:
    names = click.Choice(list(TARGETS))
    return click.option(
        "--target", type=names, default=default, show_default=True, help="The lowering."
    )


target_option = target_option_for("mma")
fold_option = click.option(
    "--fold-ext", is_flag=True, help="First fold arith.extf and arith.extsi into contracts."
)
backend_option = click.option(
    "--backend",
    type=click.Choice(BACKENDS),
    help="Fail unless the result also gets through this later lowering.",
)
