"""A pass log and its dumps, as users hold them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, overload

from irkit.analysis.matmuls import find_matmuls
from irkit.diagnostics.display import Displayable, view
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import VERDICTS
from irkit.diagnostics.places import Source
from irkit.diagnostics.progress import tracked
from irkit.diagnostics.words import count, listed
from irkit.dumps import outcomes
from irkit.dumps.arrivals import DumpPast
from irkit.dumps.history import History, Version
from irkit.dumps.iree import Dispatch
from irkit.dumps.seen import Seen, seen_by
from irkit.ir.core import Operation
from irkit.settings import Settings
from irkit.syntax.module import Module
from irkit.syntax.passlog import Body, DumpEntry, DumpStore
from irkit.syntax.text import check_size
from irkit.targets import target_of
from irkit.targets.common.records import SCHEMA, Report
from irkit.targets.common.target import Predict

UNREADABLE = "unreadable"
_ORDER = (VERDICTS[0], UNREADABLE, *VERDICTS[1:])  # from the best to the worst


@dataclass(eq=False)
class _Shared:
    """What all views of one log have in common."""

    store: DumpStore
    explain: Callable[..., Report]
    verdicts: dict[tuple[Body, str], str] = field(default_factory=dict)
    seen: dict[str, list[Seen]] = field(default_factory=dict)

    @cached_property
    def history(self) -> History:
        return History(self.store)

    def parse(self, version: Version) -> Module:
        return Dump(self, version.dump, frozenset([version.part])).module

    def has_matmul(self, version: Version) -> bool:
        try:
            return bool(find_matmuls(self.parse(version).root))
        except IrkitError:
            return False


class _DumpSource(Source):
    def __init__(self, text: str, dump: Dump) -> None:
        super().__init__(text, dump.file, dump.line + 1)
        self._dump = dump
        self.label, self.taken = dump.label, dump.taken

    def explained(self, root: Operation, settings: Settings, predict: Predict) -> Report:
        """A dump that the user names stands for itself. One that irkit chose stands for the log."""
        dump, shared = self._dump, self._dump._shared
        history = shared.history
        if dump._kernel:
            report = outcomes.of_iree(root, settings, history, dump._kernel)
        elif dump._why:
            starts = history.sightings_in(dump.index, dump._only)
            settings = outcomes.as_logged(settings, history, starts)
            report = outcomes.followed(predict(settings), root, history, starts, shared.parse)
        else:
            report = predict(settings)

        def explain(index: int, parts: frozenset[int], option: str) -> Report:
            asked = replace(settings, options=settings.options | {option}) if option else settings
            return shared.explain(Dump(shared, index, parts).module, asked)

        past = DumpPast(history, dump.index, dump.taken, dump._is_output, report, explain)
        return replace(report, past=past)


@dataclass(frozen=True, repr=False)
class Dump(Displayable):
    """The IR before or after one pass. Its lines have the numbers that they have in the log."""

    _shared: _Shared
    index: int
    _only: frozenset[int] | None = None  # the functions to keep, by their number in the outline
    _why: str = ""
    _is_output: bool = False
    _kernel: Dispatch | None = None
    _aside: str = ""

    @property
    def _entry(self) -> DumpEntry:
        return self._shared.store.entries[self.index]

    @property
    def name(self) -> str:
        """The flag of the pass, or its class where the log has no flag."""
        return self._entry.header.name

    @property
    def when(self) -> str:
        return self._entry.header.when

    @property
    def failed(self) -> bool:
        return self._entry.header.failed

    @property
    def cut_off(self) -> bool:
        return self._entry.cut_off

    @property
    def diagnostics(self) -> tuple[str, ...]:
        return self._entry.diagnostics

    @property
    def file(self) -> str:
        return self._entry.file

    @property
    def line(self) -> int:
        return self._entry.line

    @property
    def changed(self) -> bool | None:
        """Whether the pass changed the IR. None if the log has nothing to compare with."""
        return self._shared.history.changed[self.index]

    @property
    def symbol(self) -> str:
        """The function or named module that the pass ran on, or ""."""
        return self._shared.history.scopes[self.index]

    @property
    def label(self) -> str:
        """How the command line names this dump."""
        return f"{self._shared.store.name}@{self.index}"

    @property
    def taken(self) -> str:
        said = f"This is dump {self.index} of the log, {self.when} {self.name}"
        said = f"{said}: {self._why}.{self._aside}" if self._why else f"{said}."
        entries = self._shared.store.entries
        if self._why and entries[-1].cut_off:
            said += f" The log is cut off in dump {len(entries) - 1}, so later passes are missing."
        return said

    @property
    def text(self) -> str:
        store, body = self._shared.store, self._entry.body
        if self._only is None:
            check_size(body.size, self.label)
            return "".join(store.blocks(body))
        kept, size = [], 0
        for piece in self._shared.history.only(body, self._only):
            kept.append(piece)
            check_size(size := size + len(piece), self.label)
        return "".join(kept)

    @property
    def source(self) -> Source:
        if self.cut_off:
            help = "the IR ends before its last `}`; take an earlier dump, which `irkit log` lists"
            raise IrkitError(f"{self.label}, from line {self.line} on, is cut off", help=help)
        return _DumpSource(self.text.rstrip("\n") + "\n", self)

    @property
    def module(self) -> Module:
        """The dump, parsed. Raises IrkitError."""
        source = self.source
        try:
            return Module.parse(source)
        except IrkitError as error:
            if not self.failed:
                raise
            raise IrkitError(
                f"{self.label} is the invalid IR that {self.name} left as it failed: "
                f"{error.message}",
                error.place,
                "take that pass's input: make the log with --mlir-print-ir-before-all",
            ) from error

    def verdict(self, target: str = "mma") -> str:
        """What the target's pass would do to this dump, or `unreadable`."""
        shared, key = self._shared, (self._entry.body, target)
        target_of(Settings(target))
        is_own = self._only is not None or bool(self._why)  # so not that of its text alone
        if is_own or key not in shared.verdicts:
            try:
                verdict = shared.explain(self.module, target).verdict
            except IrkitError:
                verdict = UNREADABLE
            return verdict if is_own else shared.verdicts.setdefault(key, verdict)
        return shared.verdicts[key]

    def to_dict(self) -> dict[str, Any]:
        """The row that `irkit log --json` prints."""
        return {
            "schema": SCHEMA,
            "index": self.index,
            "pass": self.name,
            "changed": self.changed,
            "when": self.when,
            "symbol": self.symbol,
            "source": self.file,
            "line": self.line,
            "failed": self.failed,
            "cut_off": self.cut_off,
            "diagnostics": list(self.diagnostics),
        }

    def as_module(self, _target: str) -> Module:
        return self.module

    def as_modules(self, _target: str) -> Iterator[Module]:
        yield self.module

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False, eq=False)
class Log(Displayable, Sequence[Dump]):
    """The dumps of a pass log, or some of them. None is parsed until it is asked for."""

    _shared: _Shared
    _indices: Sequence[int]
    target: str = "mma"
    shows_verdicts: bool = False
    _function: str = ""  # that it is filtered to

    @classmethod
    def of(cls, store: DumpStore, explain: Callable[..., Report]) -> Log:
        return cls(_Shared(store, explain), range(len(store.entries)))

    @property
    def source(self) -> str:
        return self._shared.store.name

    @property
    def whole(self) -> Log:
        return replace(self, _indices=range(len(self._shared.store.entries)), _function="")

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, position: int) -> Dump: ...
    @overload
    def __getitem__(self, position: slice) -> Log: ...
    def __getitem__(self, position: int | slice) -> Dump | Log:
        if isinstance(position, slice):
            return replace(self, _indices=self._indices[position])
        if not -len(self) <= position < len(self):
            raise IndexError(f"there is no dump {position} among {count(len(self), 'dump')}")
        return Dump(self._shared, self._indices[position])

    def __iter__(self) -> Iterator[Dump]:
        return map(partial(Dump, self._shared), self._indices)

    def filter(self, name: str = "", *, function: str = "", changed: bool = False) -> Log:
        """The dumps with `name` in their pass's name, that show `function`, or that `changed`."""
        entries, indices = self._shared.store.entries, self._indices
        wanted = name.lstrip("-").lower()
        indices = [i for i in indices if wanted in " ".join(entries[i].header[1:3]).lower()]
        if function:
            showing = self._shared.history.dumps_on(function.removeprefix("@"))
            indices = [index for index in indices if index in showing]
        if changed:
            indices = [index for index in indices if self._shared.history.changed[index]]
        return replace(
            self, _indices=indices, _function=function.removeprefix("@") or self._function
        )

    def among(self, indices: Iterable[int]) -> Log:
        return replace(self, _indices=sorted(indices))

    def opened(self, index: int) -> Dump:
        """That dump; if the conversion saw it, as `seen` gives it."""
        seen = (dump for dump in self.seen(self.target) if dump.index == index)
        dump = next(seen, None) or self.whole[index]
        return self._narrowed(dump) or dump

    def seen_here(self) -> list[Dump]:
        """Of the dumps that the pass saw, those with the function that this log is filtered to."""
        return [own for dump in self.seen(self.target) if (own := self._narrowed(dump))]

    def first_to_open(self) -> Dump:
        """Of its own dumps, the worst that the pass saw, or else the first."""
        if len(self) == len(self.whole) and not self._function:
            return self.worst(self.target)
        seen = [dump for dump in self.seen_here() if dump.index in self._indices]
        ranked = sorted(seen, key=lambda dump: -_ORDER.index(dump.verdict(self.target)))
        return ranked[0] if ranked else self.opened(self._indices[0])

    def _narrowed(self, dump: Dump) -> Dump | None:
        """Without the other functions. None if it does not show the one that is filtered to."""
        if not self._function or dump.cut_off:
            return dump
        parts = enumerate(self._shared.history.parts(dump._entry.body))
        own = frozenset(number for number, part in parts if part.symbol == self._function)
        own = own if dump._only is None else own & dump._only
        return replace(dump, _only=own) if own else None

    def explained(self, dump: Dump) -> Report:
        return self._shared.explain(dump.module, self.target)

    def with_verdicts(self, target: str = "mma") -> Log:
        """The same log, displayed with each dump's verdict. That parses every distinct dump."""
        return replace(self, target=target_of(Settings(target)).name, shows_verdicts=True)

    def seen(self, target: str = "mma") -> list[Dump]:
        """What the target's pass saw: for each function one dump, without the other functions."""
        shared = self._shared
        if target not in shared.seen:
            shared.seen[target] = seen_by(
                shared.history, target_of(Settings(target)), shared.has_matmul
            )
        return [Dump(shared, *seen) for seen in shared.seen[target]]

    def _worst_first(self, target: str) -> list[tuple[Dump, str]]:
        """The dumps that the pass saw; if they are several, each with its verdict."""
        dumps = self.seen(target)
        if not dumps[1:]:
            return [(dumps[0], "")]
        judged = [(dump, dump.verdict(target)) for dump in dumps]
        return sorted(judged, key=lambda each: -_ORDER.index(each[1]))

    def worst(self, target: str = "mma") -> Dump:
        """Of the dumps that the pass saw, the first with the worst verdict."""
        (first, _), *others = self._worst_first(target)
        rest = listed(f"dump {dump.index} ({verdict})" for dump, verdict in others)
        return replace(first, _aside=f" Other functions are in {rest}." if others else "")

    def as_module(self, target: str) -> Module:
        return self.worst(target).module

    def as_modules(self, target: str) -> Iterator[Module]:
        ranked = self._worst_first(target)
        readable = [dump for dump, verdict in ranked if verdict != UNREADABLE]
        return (dump.module for dump in readable or [ranked[0][0]])

    def _ipython_display_(self) -> None:
        view("timeline", self)

    def rows(self) -> Iterator[dict[str, Any]]:
        seen = {dump.index for dump in self.seen(self.target) if not dump._is_output}
        # All verdicts come first, so that the bar is gone before a row is printed.
        for dump in tracked(self, "explaining dumps") if self.shows_verdicts else ():
            dump.verdict(self.target)
        for dump in self:
            verdict = {"verdict": dump.verdict(self.target)} if self.shows_verdicts else {}
            yield {**dump.to_dict(), "seen": dump.index in seen, **verdict}
