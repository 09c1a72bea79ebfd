"""The printed text of IR, kept in segments, so that a diff costs only what a step has touched.

An op without regions is one segment. One with regions is a segment for each stretch of its own
text, with those of its ops between them:

    [func.func @f() {] [\n  %a = ...] [\n  return] [\n}]

After a step, the segments of the touched ops are marked as gone and new ones are linked in. Each
cluster of these, with a few lines around it, is then diffed by itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

from irkit.ir.core import Block, Operation
from irkit.ir.written import IMPLICIT
from irkit.rewrite.diff import unified_diff
from irkit.syntax.printer import Printer, Style, spelling_of

_BUCKET = 64  # segments
_MARGIN = 4  # line breaks around a cluster: enough for the context of two hunks


@dataclass(eq=False, slots=True)
class _Bucket:
    """Segments that follow each other. A line's number is a sum over buckets, not over segments."""

    size: int = 0
    breaks: int = 0


@dataclass(eq=False, slots=True, repr=False)
class _Segment:
    text: str
    ends_in_comment: bool
    bucket: _Bucket
    state: Literal["kept", "new", "gone"] = "new"
    lead: str = ""  # a line break, if the segment before would else make a comment of this one
    breaks: int = 0  # as counted in the bucket
    previous: _Segment | None = None
    next: _Segment | None = None


class _SegmentPrinter(Printer):
    """Links what it prints in after `end`, and notes in `text` where each op and block lies."""

    def __init__(self, text: SegmentedText, end: _Segment) -> None:
        super().__init__(None, lambda _: None)
        self._text, self.end = text, end

    def flush(self) -> None:
        """Only `cut` takes the pieces."""

    def cut(self) -> _Segment:
        old = self.end
        self.end = _Segment("".join(self.pieces), self.in_comment, old.bucket)
        self.end.previous, self.end.next = old, old.next
        if old.next:
            old.next.previous = self.end
        old.next = self.end
        old.bucket.size += 1
        self.pieces.clear()
        self.in_comment = False
        return self.end

    def block(self, block: Block, style: Style) -> None:
        self._text.openings[block] = self.cut(), style
        super().block(block, style)

    def member(self, op: Operation, style: Style) -> None:
        before = self.end
        super().member(op, style)
        last = self.cut()
        self._text.spans[op] = before.next or last, last
        if op.regions:
            self._text.spellings[op] = spelling_of(op)


class SegmentedText:
    def __init__(self, root: Operation) -> None:
        self._root = root
        self.spans: dict[Operation, tuple[_Segment, _Segment]] = {}
        self.openings: dict[Block, tuple[_Segment, Style]] = {}
        self.spellings: dict[Operation, object] = {}
        self._head = _Segment("", False, _Bucket(1), "kept")
        self._buckets = [self._head.bucket]
        self.catch_up([root])

    def catch_up(self, touched: Iterable[Operation]) -> None:
        for cluster in self._clusters(touched):
            self._settle(cluster)

    def diff(self, touched: Iterable[Operation]) -> str:
        """Catches up, and gives the hunks between the text as it was and as it is."""
        clusters = [(self._line_of(each[0]), each) for each in self._clusters(touched)]
        clusters.sort(key=lambda each: (each[0], each[1][0] is not self._head))
        hunks, added = [], 0
        for line, cluster in clusters:
            old = "".join(each.lead + each.text for each in cluster if each.state != "new")
            new = "".join(each.lead + each.text for each in self._settle(cluster))
            if cluster[0] is not self._head:  # it starts within a line
                old, new, line = old.partition("\n")[2], new.partition("\n")[2], line + 1
            if cluster[-1].next:
                old, new = old.rpartition("\n")[0], new.rpartition("\n")[0]
            hunks.append(unified_diff(old, new, line, line + added))
            added += new.count("\n") - old.count("\n")
        return "\n".join(filter(None, hunks))

    def _outdated(self, touched: Iterable[Operation]) -> dict[Operation, None]:
        """With the ops whose text depends on theirs."""
        found = dict.fromkeys(touched)
        for block in {op.block for op in found if op.block}:
            parent = block.region.parent
            if block.last and block.last.spelling == IMPLICIT:
                found[block.last] = None
            is_respelled = parent in self.spellings and self.spellings[parent] != spelling_of(
                parent
            )
            if is_respelled or block not in self.openings:
                found[parent] = None
        return found

    def _clusters(self, touched: Iterable[Operation]) -> list[list[_Segment]]:
        outdated, changed = self._outdated(touched), []
        for op in outdated:
            if span := self.spans.pop(op, None):
                changed += _mark_gone(*span)
        for op in outdated:
            around = list(op.ancestors())
            is_in_text = self._root is (around[-1] if around else op)
            if is_in_text and outdated.keys().isdisjoint(around) and op not in self.spans:
                changed.append(self._print(op, outdated))
        clusters, seen = [], set[_Segment]()
        for segment in changed:
            if segment not in seen:
                before, after = (_near(segment, way) for way in ("previous", "next"))
                clusters.append([*reversed(list(before)), segment, *after])
                seen.update(clusters[-1])
        return clusters

    def _print(self, op: Operation, outdated: dict[Operation, None]) -> _Segment:
        """`op` and the outdated ops just before it. Gives one of the new segments."""
        if op is self._root:
            printer = _SegmentPrinter(self, self._head)
            for region in op.regions:
                printer.region(region, "written")
            last = printer.cut()
            self.spans[op] = self._head.next or last, last
            return last
        run = [op]
        while (previous := run[-1].previous) in outdated and previous not in self.spans:
            assert previous
            run.append(previous)
        assert op.block
        opening, style = self.openings[op.block]
        printer = _SegmentPrinter(self, self.spans[previous][1] if previous else opening)
        for each in reversed(run):
            printer.member(each, style)
        return printer.end

    def _line_of(self, segment: _Segment) -> int:
        """The line on which it starts."""
        bucket = segment.bucket
        line = 1 + sum(map(attrgetter("breaks"), self._buckets[: self._buckets.index(bucket)]))
        while segment.previous and segment.previous.bucket is bucket:
            segment = segment.previous
            line += segment.breaks
        return line

    def _settle(self, cluster: list[_Segment]) -> list[_Segment]:
        """Unlinks what is gone, counts what is new, and gives what is left."""
        left, in_comment = [], None
        for each in cluster:
            each.bucket.breaks -= each.breaks
            if each.state == "gone":
                each.bucket.size -= 1
                assert each.previous
                each.previous.next = each.next
                if each.next:
                    each.next.previous = each.previous
                continue
            if each.text and (in_comment is not None or each.state == "new"):
                each.lead = "\n" if in_comment and each.text[0] not in "\r\n" else ""
            in_comment = each.ends_in_comment if each.text else in_comment
            each.state, each.breaks = "kept", len(each.lead) + each.text.count("\n")
            each.bucket.breaks += each.breaks
            left.append(each)
        for each in left:
            if each.bucket.size > 2 * _BUCKET:
                self._split(each)
        return left

    def _split(self, member: _Segment) -> None:
        old = member.bucket
        while member.previous and member.previous.bucket is old:
            member = member.previous
        parts: list[_Bucket] = []
        segment: _Segment | None = member
        while segment and segment.bucket is old:
            if not parts or parts[-1].size == _BUCKET:
                parts.append(_Bucket())
            segment.bucket = parts[-1]
            parts[-1].size += 1
            parts[-1].breaks += segment.breaks
            segment = segment.next
        at = self._buckets.index(old)
        self._buckets[at : at + 1] = parts


def _mark_gone(first: _Segment, last: _Segment) -> list[_Segment]:
    """Gives one of them, unless they went with an op around them, now or in an earlier step."""
    if first.state == "gone":
        return []
    segment = first
    while segment is not last:
        segment.state = "gone"
        assert segment.next
        segment = segment.next
    last.state = "gone"
    return [last]


def _near(start: _Segment, way: str) -> Iterator[_Segment]:
    """The segments on one side, up to a margin of text that has not changed."""
    segment, breaks = getattr(start, way), 0
    while segment and breaks < _MARGIN:
        yield segment
        breaks = breaks + segment.breaks if segment.state == "kept" else 0
        segment = getattr(segment, way)
