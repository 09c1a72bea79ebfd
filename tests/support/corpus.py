"""Holds irkit against mlir-opt on whole files, with a few runs of mlir-opt for all their chunks."""

import re
import subprocess

import irkit
from irkit import api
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
    # Some custom forms lose attributes, so both sides go through mlir-opt's printer.
    ours = outputs([run.stdout for run in runs])
    normal = outputs([*ours, *theirs], *_NORMAL)
    found = []
    for number, (chunk, run, judged) in enumerate(zip(chunks, runs, theirs, strict=True)):
        pair = normal[number], normal[len(chunks) + number]
        if judged and not pair[1]:  # the canonicalizer itself fails on it
            pair = outputs([run.stdout], *_NORMAL[2:])[0], outputs([judged], *_NORMAL[2:])[0]
        mine, wanted = (oracle._normal(text, by_value=True) for text in pair)
        if run.exit_code != (0 if judged else 1) or (judged and mine != wanted):
            found.append((chunk, run.stderr if run.exit_code else pair[0], judged and pair[1]))
    return found


def _fate(verdict, findings):
    return verdict, {f.code for f in findings if f.kind in ("blocker", "failure", "miscompile")}


def extracts(text, target):
    """Each chain cut out, after checking that it keeps its verdict and codes."""
    module = irkit.parse(text)
    report = irkit.explain(module, target)
    for chain in report.chains:
        cut = str(api.cut_out(module, report, chain))
        there = irkit.explain(cut, target, backend=report.backend)
        fates = [_fate(each.verdict, each.findings) for each in there.chains]
        assert _fate(chain.verdict, chain.findings) in fates, cut
        assert there.verdict in (chain.verdict, report.verdict), cut
        yield cut


def refused(cuts):
    """mlir-opt's errors, with no unregistered dialect allowed unless a RUN line asks for it."""
    errors = []
    for allowed in (False, True):
        own = [cut for cut in cuts if ("--allow-unregistered" in cut) == allowed]
        arguments = [
            oracle.executable(),
            "--split-input-file",
            *["--allow-unregistered-dialect"] * allowed,
        ]
        text = f"{_MARKER}\n".join(own)
        done = subprocess.run(
            arguments, input=text, capture_output=True, encoding="utf-8", timeout=120
        )
        errors += [done.stderr] if done.returncode else []
    return errors
