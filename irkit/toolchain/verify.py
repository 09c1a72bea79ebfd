"""Runs a target's pass in the user's mlir-opt, and holds irkit's own run against it."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import count
from irkit.ir.clone import clone
from irkit.ir.core import Operation
from irkit.rewrite.rewriter import Rewriter
from irkit.settings import Settings
from irkit.syntax.module import Module
from irkit.syntax.parser import parse_chunks
from irkit.syntax.printer import print_root
from irkit.syntax.text import chunk_spans, source_of
from irkit.targets.common.records import Verification
from irkit.targets.common.target import Comparison, Target
from irkit.toolchain import op_counts, program
from irkit.toolchain.history import known_differences, known_gaps
from irkit.toolchain.program import FOLLOWED

_ALWAYS = ("--allow-unregistered-dialect", "--mlir-disable-threading")


def second_opinion(
    module: Module, target: Target, settings: Settings, given: str | None
) -> Verification:
    """A program that cannot give an answer makes an unchecked verification, not an error."""
    path = version = None
    try:
        path = program.find(given)
        version = program.version_of(path)
        runs = _Runs(path, target, settings)
        for root in _chunks(module):
            for comparison in target.comparisons(root, settings):
                runs.add(root, comparison)
    except IrkitError as error:
        agrees, message, help, differences = None, error.message, error.help, []
    else:
        differences, help = runs.differences, ""
        agrees, message = not differences, runs.summary()
    known: list[str] = []
    if version and not agrees:
        release = int(re.split(r"\D", version)[0])
        if agrees is None:
            known = known_gaps(module.root, settings, release)
        else:
            known = known_differences(module.root, target.name, release)
            help = _advice(release, bool(known))
    return Verification(agrees, path, version, message, help, tuple(differences), tuple(known))


def _advice(release: int, explained: bool) -> str:
    trust = "Trust your mlir-opt"
    if release == FOLLOWED:
        return f"{trust}. If `--all` lists no op that irkit does not know, this is a bug in irkit."
    unknown = "" if explained else ", and knows of no difference that applies here"
    return f"{trust}: irkit follows LLVM {FOLLOWED}.1{unknown}."


def _chunks(module: Module) -> Iterator[Operation]:
    """mlir-opt takes each `// -----` chunk alone."""
    if len(module.root.regions) == 1:
        yield module.root
        return
    for chunk in parse_chunks(module.source, chunk_spans(module.source.text)):
        if isinstance(chunk, IrkitError):
            raise chunk
        yield chunk


class _Runs:
    def __init__(self, path: str, target: Target, settings: Settings) -> None:
        self._path = path
        self._target, self._settings = target, replace(settings, looks_ahead=False)
        self.differences: list[str] = []
        self._ops = 0
        self._remarks: dict[str, None] = {}
        self._accepted = False

    def add(self, root: Operation, comparison: Comparison) -> None:
        edit = Rewriter(clone(root))
        error = self._target.convert(edit, self._settings, comparison.passes).error
        # Blank lines in front keep the line numbers of a later chunk.
        text = "\n" * (root.place.line - 1) + print_root(root)
        done = self._run(comparison.flags, f"{text}\n{comparison.script}")
        if done.status:
            self._rule_out_other_causes(comparison, text)
        if done.status and error:
            self._remarks[f"It {done.ending}, as irkit predicts."] = None
        elif done.status and comparison.stands_in:
            help = "Run `--verify` on the other ops in a file of their own."
            raise IrkitError(f"{comparison.stands_in}, but there mlir-opt {done.ending}", help=help)
        elif done.status:
            self.differences.append(f"irkit gets through the pass, but mlir-opt {done.ending}")
        elif error:
            predicted = f"irkit predicts that the pass fails (`{error.code}`)"
            self.differences.append(f"line {error.line}: {predicted}, but mlir-opt exits with 0")
        else:
            ours = op_counts.of_ir(edit.root, comparison.witnesses)
            if any(op.debug_location for op in root.walk()):  # mlir-opt prints that, not the line
                ours = op_counts.without_lines(ours)
            self.differences += op_counts.differences(ours, self._counts(done.output, comparison))
            self._ops += ours.total()
            self._accepted = True
        if comparison.stands_in:
            self._remarks[f"{comparison.stands_in}."] = None

    def _run(self, flags: tuple[str, ...], text: str) -> program.ProcessResult:
        return program.run(self._path, [*_ALWAYS, *flags, *op_counts.PRINT_FLAGS], text)

    def _rule_out_other_causes(self, comparison: Comparison, text: str) -> None:
        """A failure counts only if it takes both the pass and this input."""
        if (done := self._run((), text)).status and not self._run((), "").status:
            help = "Mend that first, or use an mlir-opt that knows these ops."
            raise IrkitError(f"it cannot read this input: with no pass it {done.ending}", help=help)
        if (done := self._run(comparison.flags, comparison.script)).status:
            fault = (
                f"it cannot run `{shlex.join(comparison.flags)}`: on empty input it {done.ending}"
            )
            raise IrkitError(fault, help="Use an mlir-opt that has this pass.")

    def _counts(self, output: str, comparison: Comparison) -> op_counts.OpCounts:
        if op_counts.is_generic(output):
            return op_counts.of_text(output, comparison.witnesses)
        # A wrapper script may have dropped the flags for printing.
        try:
            root = Module.parse(source_of(output, "<mlir-opt>")).root
        except IrkitError:
            root = None
        if root is None or not any(op.definition for op in root.children()):
            raise IrkitError("it exits with 0, but prints no IR", help="Check that it is mlir-opt.")
        return op_counts.without_lines(op_counts.of_ir(root, comparison.witnesses))

    def summary(self) -> str:
        remarks = list(self._remarks)
        if self.differences:
            remarks.insert(0, f"The two runs show {count(len(self.differences), 'difference')}.")
        elif self._accepted:
            same = f"leaves the same ops as irkit ({self._ops} compared)"
            remarks.insert(0, f"It exits with 0 and {same}.")
        if self._settings.backend:
            remarks.append(f"The lowering to {self._settings.backend} was not run.")
        return " ".join(remarks)
