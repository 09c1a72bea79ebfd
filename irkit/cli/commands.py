"""The group of verbs, and what any of them may end in. Each returns its exit status."""

import pkgutil
from typing import Any

import click

from irkit.cli.terminal import (
    BAD_INPUT,
    Terminal,
)
from irkit.diagnostics.errors import IrkitError

# Each is in the module of its name, which is imported only if the verb is used.
_VERBS = (
    "check",
    "code",
    "diff",
    "explain",
    "fix",
    "lab",
    "log",
    "opt",
    "recipe",
    "slice",
    "steps",
    "tiles",
)


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a name that is no verb, click looks among all of them for a near one.
        for name in [cmd_name] if cmd_name in _VERBS else _VERBS:
            self.add_command(pkgutil.resolve_name(f"irkit.cli.{name}:{name}"))
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        terminal = ctx.ensure_object(Terminal)
        try:
            status = super().invoke(ctx)
        except IrkitError as error:
            terminal.complain(error)
            status = BAD_INPUT
        except MemoryError:
            status = None  # its traceback holds on to the memory until this block ends
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            terminal.complain(f"error: cannot write the output: {error.strerror}")
            status = BAD_INPUT
        if status is None:
            terminal.complain("error: out of memory; cut out the function that you want explained")
            status = BAD_INPUT
        ctx.exit(status)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="irkit-mlir")
def cli() -> None:
    """See what MLIR's matrix lowerings do to a kernel, and why they did not.

    A FILE of - is standard input. Exit status: 0 converts, nothing to convert or equal; 1
    blocked, miscompiles, fails, differs or mlir-opt disagrees; 2 bad input, bad usage or could not
    be checked.
    """
