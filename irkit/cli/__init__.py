"""The `irkit` command. `%irkit` runs the same commands on another `Terminal`."""

import gc
import signal
import sys

_INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    # Set before the imports, so that Ctrl-C is quiet during those too.
    signal.signal(signal.SIGINT, lambda *_: sys.exit(_INTERRUPTED))
    # IR is a great many objects that all stay alive, so looking for garbage often is wasted.
    gc.set_threshold(200_000, 50, 100)
    from irkit.cli.commands import cli

    try:
        cli(prog_name="irkit")
    finally:
        gc.freeze()  # nor is there any point in collecting it on the way out
