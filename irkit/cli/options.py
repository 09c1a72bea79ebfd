"""The flags that several verbs, and `%%mlir`, have in common."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from irkit.targets import TARGETS, no_such_target

C = TypeVar("C", bound=Callable[..., Any])

notes_option = click.option(
    "--all", "notes", is_flag=True, help="Add notes: why each other pattern declined."
)


class _TargetName(click.Choice[str]):
    """The choices are read at each use, since a target may be registered at any time."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        return list(TARGETS)

    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        error = no_such_target(value)
        return f"{error.message}; {error.help}."


class _BackendName(click.types.StringParamType):
    """The target checks the name. Only the help lists them all, which imports every target."""

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        names = dict.fromkeys(name for target in TARGETS.values() for name in target.backends)
        return f"[{'|'.join(names)}]"


def target_option_for(default: str) -> Callable[[C], C]:
    return click.option(
        "--target", type=_TargetName(), default=default, show_default=True, help="The lowering."
    )


target_option = target_option_for("mma")
fold_option = click.option(
    "--fold-ext", is_flag=True, help="First fold arith.extf and arith.extsi into contracts."
)
backend_option = click.option(
    "--backend",
    type=_BackendName(),
    help="Fail unless the result also gets through this later lowering.",
)

chip_option = click.option(
    "--chip", metavar="CHIP", help="The GPU, such as sm_75. Default: the file's, or else sm_80."
)
