"""What the timeline of a pass log asks."""

from __future__ import annotations

from irkit_widgets import messages
from irkit_widgets.bench import Bench


def open_dump(bench: Bench, index: int) -> messages.Done:
    assert bench.log is not None
    bench.look_at(bench.asked._replace(module=bench.log.opened(index).module))
    bench.earlier.clear()
    bench.tell("subject")
    return {}


QUESTIONS = (open_dump,)
