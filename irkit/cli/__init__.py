"""The `irkit` command. `%irkit` runs the same commands on another `Terminal`."""

from irkit.cli.commands import cli


def main() -> None:
    cli(prog_name="irkit")
