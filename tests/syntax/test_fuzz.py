"""Damaged files give a result or a located error, and nothing else.

`pytest tests/syntax/test_fuzz.py --fuzz-seconds 600` goes on for that long, from `--fuzz-seed` on.
"""

import itertools
import random
import re
import time

import pytest

import irkit
from irkit.targets import TARGETS
from tests.support.inputs import CASES, EXAMPLES, ROOT, SHARED

_TOKEN = re.compile(r'"[^"\n]*"|[%#!@^]?[\w$.]+|\s+|.', re.DOTALL)
ODD = [
    *'{}()[]<>:,=%^#!@"\\?*-x\n\0é\u202e',
    *("->", "//", "loc(", "{-#", "#-}", "0", "-1", "9" * 30, "1e999", "0x", "%0#9", ":0", "^bb0:"),
    *("index", "i0", "vector<f32>", "vector<[4]xi1>", "memref<*xf32>", "\n// -----\n", "return"),
]


def originals():
    paths = [*sorted(CASES.glob("*.mlir")), *sorted(EXAMPLES.glob("*.mlir"))]
    texts = [path.read_text() for path in (*paths, ROOT / "tests" / "every_form.mlir")]
    for path in sorted(SHARED.glob("corpus/*/*.mlir")):
        chunks = re.sub(r"(?m)^\s*//(?! -----$).*\n", "", path.read_text("utf-8")).split(
            "// -----\n"
        )
        texts += [chunk for chunk in chunks if 0 < len(chunk) < 4000]
    return texts


def mutated(text, donor, rng):
    pieces = text.splitlines(keepends=True) if rng.random() < 0.25 else _TOKEN.findall(text)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, other = (rng.randrange(len(pieces)) for _ in range(2))
        # A piece of the same kind mostly still parses, and so reaches the verifier and the passes.
        alike = [
            piece for piece in (*pieces, *_TOKEN.findall(donor)) if piece[:1] == pieces[at][:1]
        ]
        match rng.randrange(9):
            case 0:
                pieces[at] = ""
            case 1:
                pieces[at] *= rng.choice([2, 200])
            case 2:
                pieces[at], pieces[other] = pieces[other], pieces[at]
            case 3:
                pieces[at] = rng.choice(ODD) + pieces[at] * rng.randrange(2)
            case 4:
                del pieces[at + 1 :]
            case _:
                pieces[at] = rng.choice(alike)
    return "".join(pieces)


def seeds(request, quick):
    if not (seconds := request.config.getoption("fuzz_seconds")):
        return range(quick)
    end = time.monotonic() + seconds
    numbers = itertools.count(request.config.getoption("fuzz_seed"))
    return itertools.takewhile(lambda _: time.monotonic() < end, numbers)


def outcome(text, target):
    try:
        module = irkit.parse(text)
    except irkit.IrkitError as error:
        assert error.place, error
        assert 1 <= error.line <= text.count("\n") + 1
        assert f"<text>:{error.line}:" in str(error)
        return "error"
    assert str(module) == module.source.text
    try:
        repr(irkit.explain(module, target))
    except irkit.IrkitError as error:
        assert "limit" in str(error)
    return "result"


def test_damaged_modules(request):
    texts, outcomes = originals(), []
    for seed in seeds(request, 1200):
        rng = random.Random(seed)
        text = mutated(rng.choice(texts), rng.choice(texts), rng)
        try:
            outcomes.append(outcome(text, rng.choice(list(TARGETS))))
        except Exception:
            pytest.fail(f"seed {seed}:\n{text}")
    results = outcomes.count("result")
    print(f"{len(outcomes)} mutants: {results} results, and the rest located errors")
    assert 0.1 < results / len(outcomes) < 0.9


def test_damaged_logs(tmp_path):
    original, path = (EXAMPLES / "pipeline.log").read_text(), tmp_path / "damaged.log"
    original = original[original.index("// -----// IR Dump After CSE") :]
    for seed in range(40):
        rng = random.Random(seed)
        path.write_text(original[:100] + mutated(original[100:], original, rng), "utf-8")
        log = irkit.load_log(path)
        assert len(log) == log._repr_html_().count("data-dump") >= 1
