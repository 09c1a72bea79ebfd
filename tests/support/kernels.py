"""Small kernels with a slot or two, for the tests of repairs."""

import re

from tests.support import oracle
from tests.support.inputs import kernel

READS = "%a = read %A\n%b = read %B\n%c = read %C\n"


PRODUCT = READS + "%d = contract<mk,kn,mn> %a, %b, %c\n"


FULL = "{in_bounds = [true, true]}"


TURNED = "{in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (j, i)>}"


def epilogue(lines, arguments=""):
    """`lines` make %e of the product %d."""
    return kernel(f"{PRODUCT}{lines}\nwrite %e, %C", arguments)


def left_factor(lines, arguments=""):
    """`lines` make %a."""
    rest = "%b = read %B\n%c = read %C\n%d = contract<mk,kn,mn> %a, %b, %c\nwrite %d, %C"
    return kernel(f"{lines}\n{rest}", arguments)


def vectorised(factors, total, sizes=(20, 24, 40), tile=(16, 16, 16), patterns=""):
    """A `linalg.matmul`, or with four sizes a batch of them, as mlir-opt tiles and vectorises it."""
    *batch, m, n, k = sizes
    a, b, c = (
        f"memref<{'x'.join(map(str, [*batch, *shape]))}>"
        for shape in ((m, k, factors), (k, n, factors), (m, n, total))
    )
    name, op = f"linalg.{'batch_' * len(batch)}matmul", "!transform.any_op"
    text = f"""func.func @kernel(%A: {a}, %B: {b}, %C: {c}) {{
  {name} ins(%A, %B : {a}, {b}) outs(%C : {c})
  return
}}
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: {op} {{transform.readonly}}) {{
    %whole = transform.structured.match ops{{["{name}"]}} in %root : ({op}) -> {op}
    %part, %loops:{len(tile)} = transform.structured.tile_using_for %whole tile_sizes {list(tile)} : ({op}) -> ({op}{f", {op}" * len(tile)})
    transform.structured.vectorize %part vector_sizes {list(tile)} : {op}
    %function = transform.structured.match ops{{["func.func"]}} in %root : ({op}) -> {op}
    transform.apply_patterns to %function {{ {patterns} }} : {op}
    transform.yield
  }}
}}"""
    erase = "--test-transform-dialect-erase-schedule"
    output = oracle.output(text, "--transform-interpreter", erase, "--canonicalize", "--cse")
    return re.sub(r"(?s)  module attributes.*?\n  }\n", "", output)


def looped(upper, flags="[false, true]"):
    return kernel(
        f"""%lo = arith.constant 0 : index
%hi = arith.constant {upper} : index
%step = arith.constant 16 : index
scf.for %r = %lo to %hi step %step {{
  %a = vector.transfer_read %X[%r, %lo], %pad {{in_bounds = {flags}}} : memref<40x16xf16>, V
  %b = read %B
  %c = read %C
  %d = contract<mk,kn,mn> %a, %b, %c
  write %d, %C
}}""",
        "%X: memref<40x16xf16>",
    )


def outer(lines, arguments="", size="[8]"):
    """A scalable outer product %p, then `lines`. T is its type, D a buffer and MASK its mask."""
    text = f"""func.func @kernel(%x: vector<{size}xf32>, %C: D, %m: index, %n: index, %pad: f32{arguments}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %mask = vector.create_mask %m, %n : MASK
  %p = vector.outerproduct %x, %x : vector<{size}xf32>, vector<{size}xf32>
  {lines}
  return
}}
"""
    text = re.sub(
        r"write (%\w+)$",
        rf"vector.transfer_write \1, %C[%c0, %c0], %mask {FULL} : T, D",
        text,
        flags=re.M,
    )
    for short, long in (
        ("T", f"vector<{size}x{size}xf32>"),
        ("MASK", f"vector<{size}x{size}xi1>"),
        ("D", "memref<?x?xf32>"),
    ):
        text = re.sub(rf"(?<![%\w]){short}\b", long, text)
    return text


ABSOLUTE = epilogue("%e = math.absf %d : V")


def names(repaired):
    return [fix.name for fix in repaired.fixes]
