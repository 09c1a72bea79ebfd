"""Holds irkit against mlir-opt on whole files, with a few runs of mlir-opt for all their chunks."""

import re

from tests.support import oracle
from tests.support.inputs import command

_MARKER = "// -----"
_NORMAL = ("--canonicalize", "--cse", "--mlir-print-op-generic", "--mlir-print-local-scope")


def chunks_of(text):
    return [chunk.replace(_MARKER, "//") for chunk in re.split(r"(?m)^\s*?// -----[ \t]*$", text)]


def outputs(chunks, *flags):
    """What mlir-opt prints for each chunk: "" where it reports an error or crashes."""
    if not chunks:
        return []
    done = oracle.run(f"\n{_MARKER}\n".join(chunks), "--split-input-file", *flags)
    printed = [text.strip() for text in done.stdout.split(_MARKER)]
    if done.returncode in (0, 1) and len(printed) == len(chunks):
        return printed
    half = len(chunks) // 2
    return outputs(chunks[:half], *flags) + outputs(chunks[half:], *flags) if half else [""]


def accepted(chunks):
    return [chunk for chunk, printed in zip(chunks, outputs(chunks), strict=True) if printed]


def disagreements(chunks, flag):
    """Of chunks that mlir-opt accepts, those where `irkit opt` differs, with both results."""
    theirs = outputs(chunks, flag)
    runs = [command("opt", "-", flag, stdin=chunk) for chunk in chunks]
    normal = outputs([*(run.stdout for run in runs), *theirs], *_NORMAL)
    found = []
    for number, (chunk, run, judged) in enumerate(zip(chunks, runs, theirs, strict=True)):
        pair = normal[number], normal[len(chunks) + number]
        if judged and not pair[1]:  # the canonicalizer itself fails on it
            pair = outputs([run.stdout], *_NORMAL[2:])[0], outputs([judged], *_NORMAL[2:])[0]
        mine, wanted = (oracle._normal(text, by_value=True) for text in pair)
        if run.exit_code != (0 if judged else 1) or (judged and mine != wanted):
            found.append((chunk, run.stderr if run.exit_code else pair[0], judged and pair[1]))
    return found
