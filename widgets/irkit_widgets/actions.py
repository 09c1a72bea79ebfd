"""What a view may do to the state, whichever tab is open, and the status that results."""

from __future__ import annotations

from irkit.render.summary import sentence
from irkit_widgets import messages
from irkit_widgets.bench import Bench
from irkit_widgets.fixes import fix, last_fix, undo_fix


def status(bench: Bench, head: str = "", python: str = "") -> messages.Status:
    history, state, error = bench.history, bench.state, bench.state.error
    return {
        "revision": bench.revision,
        "draft": state.text if state.text != bench.report.input.text else None,
        "error": None
        if error is None
        else {
            "message": sentence(error.message),
            "help": error.help,
            "line": error.line,
            "column": error.column,
        },
        "fix": last_fix(bench),
        "undo": history.undos[-1].label if history.undos else None,
        "redo": history.redos[-1].label if history.redos else None,
        "texts": list(history.texts.values()),
        "changed": state.text != history.original,
        "dump": bench.dump,
        "head": head,
        "python": python,
    }


def edit(bench: Bench, text: str, dump: int | None) -> messages.Done:
    """`dump` is the one that it was typed in, which another may have replaced on screen."""
    if dump is not None and dump != bench.dump:
        bench.open_dump(dump)
    bench.type(text)
    return {}


def choose(
    bench: Bench,
    target: str | None = None,
    fold_ext: bool | None = None,
    backend: str | None = None,
) -> messages.Done:
    bench.choose(target, fold_ext, backend)
    return {}


def open_dump(bench: Bench, index: int) -> messages.Done:
    bench.open_dump(index)
    return {}


def undo(bench: Bench) -> messages.Done:
    bench.undo()
    return {}


def redo(bench: Bench) -> messages.Done:
    bench.redo()
    return {}


def restore_text(bench: Bench, number: int) -> messages.Done:
    bench.type(list(bench.history.texts)[number], "return to an earlier text")
    return {}


# These say what is wanted in full, so they hold in any state. What is typed is never turned down.
IN_ANY_STATE = (edit, choose, open_dump)
QUESTIONS = (*IN_ANY_STATE, undo, redo, restore_text, fix, undo_fix)
