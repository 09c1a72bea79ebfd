"""What IREE did with each matmul. It has passes of its own, so nothing is predicted."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from irkit.analysis.matmuls import Stage
from irkit.dumps.history import History, Version
from irkit.dumps.stages import MATRIX_OP
from irkit.targets.common.records import Ending, Matmul, Outcome

# Before code generation, a kernel still moves from one function to another.
_KERNEL = re.compile(r"hal\.interface\.binding|translation_info")
_PIPELINE = re.compile(r"translation_info<(?:pipeline = )?(?:#[\w.]+<)?(\w+)")
_INTRINSIC = re.compile(r"(?:mma_layout<|intrinsic = )(\w+)")
_ALIAS = re.compile(r"(?m)^(#\w+) = (.*)")
_WHOLE_MATMUL = re.compile(
    r'linalg\.\w*(?:matmul|conv_|mmt4d)|"reduction"|iterator_type<red|attention '
)
_AT_THE_END = re.compile(r"(?:llvm|spirv)\.func")
_MICROKERNEL = re.compile(r"iree_uk_\w+")


def is_iree(history: History) -> bool:
    return any(entry.header.name.startswith("iree-") for entry in history.entries)


class Dispatch(NamedTuple):
    """A dispatch function. Its copies, one for each target, have one name."""

    symbol: str
    start: Version  # where IREE has chosen how to compile it
    sightings: Sequence[Version]


def kernels(history: History, has_matmul: Callable[[Version], bool]) -> Iterator[Dispatch]:
    """Those with a matmul. If the log ends before there are any, the functions that have one."""
    by_name: defaultdict[str, list[Version]] = defaultdict(list)
    for track in history.functions:
        by_name[track.part.symbol] += track.sightings
    found = False
    for symbol, sightings in by_name.items():
        sightings.sort()
        marked = [v for v in sightings if v.is_new and _KERNEL.search(history.head_of(v))]
        chosen = next((v for v in marked if "translation_info" in history.head_of(v)), None)
        if start := next(filter(has_matmul, filter(None, [chosen, *marked[:1]])), None):
            found = True
            yield Dispatch(symbol, start, sightings)
    for track in () if found else history.functions:
        if not track.is_erased and has_matmul(last := track.sightings[-1]):
            yield Dispatch(track.part.symbol, last, track.sightings)


def _with_aliases(history: History, version: Version) -> str:
    """The function, and the attributes that it uses by their aliases."""
    whole = "".join(history.only(history.entries[version.dump].body, ()))
    aliases, text = dict(_ALIAS.findall(whole)), history.text_of(version)
    for _ in range(2):
        text += " ".join(aliases.get(name, "") for name in set(re.findall(r"#\w+", text)))
    return text


def _last_copies(kernel: Dispatch) -> list[Version]:
    """The latest dump that shows the kernel for each of its targets."""
    copies = Counter(each.dump for each in kernel.sightings)
    last = max(copies, key=lambda dump: (copies[dump], dump))
    return [each for each in kernel.sightings if each.dump == last]


def ending_of(history: History, kernel: Dispatch) -> Ending:
    chosen = _with_aliases(history, kernel.start)
    pipeline = next(iter(_PIPELINE.findall(chosen)), None)
    intrinsic = ", ".join(dict.fromkeys(_INTRINSIC.findall(chosen))) or None
    choice = f"IREE chose the pipeline {pipeline}" if pipeline else "the log shows no pipeline"
    ends = list(map(history.text_of, _last_copies(kernel)))
    changes = [v for v in kernel.sightings if v.is_new and v.dump >= kernel.start.dump]

    def ending(outcome: Outcome, version: Version, what: str, is_certain: bool) -> Ending:
        name = history.entries[version.cause].header.name if version.cause >= 0 else None
        chose = f"{choice} and the intrinsic {intrinsic}" if intrinsic else choice
        text = f"{chose}; {what.format(name or 'a pass that the log leaves out')}"
        stage: Stage = (
            "matrix-ops"
            if outcome == "converted"
            else "loops"
            if outcome == "lowered-earlier"
            else "linalg"
        )
        return Ending(outcome, stage, version.dump, name, text, is_certain, pipeline, intrinsic)

    if (failed := history.failure_from(kernel.start.dump)) is not None:
        version = kernel.start._replace(dump=failed, cause=failed)
        return ending("pass-failed", version, f"{{}} failed in dump {failed}", True)
    if all(map(MATRIX_OP.search, ends)):
        first, op = next((v, op) for v in changes if (op := MATRIX_OP.search(history.text_of(v))))
        intrinsic = intrinsic or op[0]
        return ending("converted", first, f"{{}} converted it in dump {first.dump}", True)
    if not all(map(_AT_THE_END.search, ends)):
        what = "the log ends before the code of this kernel is generated"
        return ending("pass-not-run", changes[-1]._replace(cause=-1), what, False)
    if call := next(filter(None, map(_MICROKERNEL.search, ends)), None):
        what = f"it calls the microkernel {call[0]}, whose instructions the log does not show"
        return ending("lowered-earlier", changes[-1]._replace(cause=-1), what, False)
    gone = next((v for v in changes if not _WHOLE_MATMUL.search(history.text_of(v))), changes[-1])
    what = f"{{}} lowered it to plain arithmetic in dump {gone.dump}"
    if any(map(MATRIX_OP.search, ends)):
        what = f"only some of its {len(ends)} targets get matrix instructions"
    elif not intrinsic:
        choice += " and no matrix intrinsic"
    return ending("lowered-earlier", gone, what, True)


def help_for(matmul: Matmul) -> str:
    if matmul.ending and matmul.ending.outcome == "pass-not-run":
        return "Log the whole compilation, with `--mlir-print-ir-after-all`."
    factor, _, acc = matmul.types
    return (
        "IREE uses a matrix intrinsic only if the target has one for the element types, here "
        f"{factor} into {acc}, and the sizes suit it. Check the target's flags, or change the "
        "types."
    )
