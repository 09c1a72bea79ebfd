"""The separate pass that folds `arith.extf` and `arith.extsi` into a contract."""

from collections.abc import Iterator, Sequence

from irkit.diagnostics.findings import VERDICTS, Reason
from irkit.diagnostics.places import Place
from irkit.diagnostics.words import listed
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.ops import ADD
from irkit.ir.core import Operation, Value
from irkit.ir.types import element_of
from irkit.ir.verify import violations
from irkit.rewrite.greedy import run_greedily
from irkit.rewrite.pattern import Change, RewritePattern
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.lowering_steps import FOLD_EXTENSIONS
from irkit.targets.common.records import Report
from irkit.targets.mma import codes
from irkit.targets.mma.cures import FOLD_HELP
from irkit.targets.mma.prepare import kind_hazard

FLAG = "test-fold-arith-extf-into-vector-contract-patterns"
_FOLDED = ("arith.extf", "arith.extsi")


class FoldArithExtIntoContractionOp(RewritePattern[list[Value]]):
    """A contract of two extended values takes the narrow ones, and extends them itself."""

    roots = (CONTRACT,)

    def match(self, op: Operation) -> list[Value] | Reason:
        factors = Contract(op).factors
        for name in _FOLDED:
            extensions = [each for value in factors if (each := value.defined_by(name))]
            if len(extensions) == len(factors):
                return [extension.operands[0] for extension in extensions]
        origins = listed(
            f"{value} comes from `{value.op.name}`" if value.op else f"{value} is an argument"
            for value in factors
        )
        message = f"the fold needs two `arith.extf` or two `arith.extsi`, but {origins}"
        return Reason(codes.FOLD_NOT_BOTH_EXTENDED, message)

    def hazards(self, op: Operation, plan: list[Value]) -> Iterator[Reason]:
        return kind_hazard(op, "folds the extensions and rebuilds it")

    def rewrite(self, op: Operation, plan: list[Value], edit: Rewriter) -> None:
        attrs = {name: op.attrs[name] for name in ("indexing_maps", "iterator_types")}
        operands = (*plan, Contract(op).acc)
        contract = Operation(CONTRACT, operands, [op.result.type], attrs | {"kind": ADD})
        edit.replace(op, edit.insert(contract).results)


_PATTERN = FoldArithExtIntoContractionOp()


def may_fold(root: Operation) -> bool:
    names = {op.name for op in root.walk()}
    return CONTRACT in names and not names.isdisjoint(_FOLDED)


def would_fold(contract: Operation) -> bool:
    """Whether the pass reaches `contract`, and leaves it valid on the narrow values."""
    narrow = _PATTERN.match(contract)
    if isinstance(narrow, Reason) or len({element_of(value.type) for value in narrow}) > 1:
        return False
    around = list(contract.ancestors())
    return any(function in around for function in _functions(around[-1]))


def _functions(root: Operation) -> list[Operation]:
    """The pass runs on each `func.func` directly in the module, and on nothing else."""
    first = root.body.first if root.regions[0].blocks else None
    if root.block is None and first and first.is_a("builtin.module") and not first.next:
        root = first
    return [op for op in (root, *root.children()) if op.is_a("func.func")]


def fold(edit: Rewriter) -> list[tuple[Operation, Reason]]:
    """Runs the pass. Returns each contract that it has made invalid."""
    edit.phase = "fold-ext"
    for function in _functions(edit.root):
        run_greedily(edit, [_PATTERN], scope=function)
    rebuilt = [op for op in edit.root.walk() if op.made_by == _PATTERN.rule.name]
    faults = []
    for op, violation in violations(rebuilt):
        narrow = listed(element_of(value.type) for value in Contract(op).factors)
        message = (
            f"the fold gives this contract operands of {narrow}, but it {violation.message}; "
            "mlir-opt then rejects its own output"
        )
        faults.append((op, Reason(codes.FOLD_SOURCES_DIFFER, message)))
    return faults


def declined(root: Operation) -> Iterator[tuple[Operation, Reason]]:
    """Why each contract that the pass has left alone is not folded."""
    for op in root.walk():
        if op.is_a(CONTRACT) and op.made_by != _PATTERN.rule.name:
            if not isinstance(reason := _PATTERN.match(op), Reason):
                message = "the extensions stay: the fold visits only a `func.func` at the top level"
                reason = Reason(codes.FOLD_NOT_VISITED, message)
            yield op, reason


def _fate(report: Report, contract: Place) -> str:
    chains = (chain.verdict for chain in report.chains if contract in chain.roots)
    return next(chains, report.verdict)


def advice(
    changes: Sequence[Change], plain: Report, folded: Report, is_folding: bool
) -> Iterator[tuple[Operation, Reason]]:
    """A note at each contract whose verdict depends on the fold, for better or worse."""
    contracts = [change.op for change in changes if change.rule == _PATTERN.rule]
    pairs = [(op, _fate(plain, op.place), _fate(folded, op.place)) for op in contracts]
    differing = [each for each in pairs if each[1] != each[2]]
    if not differing and contracts and plain.verdict != folded.verdict:
        differing = [(contracts[0], plain.verdict, folded.verdict)]
    known = {finding.code for finding in plain.findings}
    new = [f"`{f.code}`" for f in folded.findings if f.kind != "note" and f.code not in known]
    for op, without, with_fold in differing:
        message = (
            f"folding the extensions into this contract turns the verdict from `{without}` to "
            f"`{with_fold}`"
        )
        helps = VERDICTS.index(with_fold) < VERDICTS.index(without)
        if helps:
            preview = f"{FOLD_HELP} irkit's own `--fold-ext` shows the result."
            help = f"Keep {FOLD_EXTENSIONS} in your pipeline." if is_folding else preview
        else:
            message += f", through {listed(dict.fromkeys(new))}" if new else ""
            help = (
                f"Leave {FOLD_EXTENSIONS} out of your pipeline, and leave irkit's `--fold-ext` off."
            )
        cure = (FOLD_EXTENSIONS.name,) if helps and not is_folding else ()
        yield op, Reason(codes.FOLD_CHANGES_VERDICT, message, help, cure=cure)
