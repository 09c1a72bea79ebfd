"""Unified diffs of large texts that differ in a few lines."""

import difflib
from bisect import bisect_left

_CONTEXT = 1


def unified_diff(before: str, after: str, old_line: int = 1, new_line: int = 1) -> str:
    """The hunks, without a header. The two texts start on these lines."""
    if before == after:
        return ""
    # difflib is slow on a long text, so it sees only the stretch that differs.
    shorter = min(len(before), len(after))
    start = bisect_left(range(shorter), True, key=lambda i: not after.startswith(before[: i + 1]))
    tail = bisect_left(
        range(shorter - start), True, key=lambda i: not after.endswith(before[-i - 1 :])
    )
    end = len(before) - tail
    for _ in range(_CONTEXT + 1):
        start = max(before.rfind("\n", 0, start), 0)
        end = (before.find("\n", end) + 1) or len(before)
    # Unless they are the ends of the text, these are next to a line break that is not wanted.
    start = start + 1 if start else 0
    end = end - 1 if end < len(before) else end
    old, new = before[start:end], after[start : end + len(after) - len(before)]
    above = before.count("\n", 0, start)
    return _hunks(old.split("\n"), new.split("\n"), old_line + above, new_line + above)


def _hunks(old: list[str], new: list[str], old_line: int, new_line: int) -> str:
    lines = []
    for hunk in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{old_line + a},{a_end - a} +{new_line + b},{b_end - b} @@")
        for tag, a, a_end, b, b_end in hunk:
            lines += [(" " if tag == "equal" else "-") + line for line in old[a:a_end]]
            lines += ["+" + line for line in new[b:b_end] if tag != "equal"]
    return "\n".join(line.rstrip("\r") for line in lines)
