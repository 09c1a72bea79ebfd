"""A layer in linalg, and the forms that the real mlir-opt makes of it on the way to a kernel."""

from tests.support import oracle

ANY = "!transform.any_op"
ONE = f": ({ANY}) -> {ANY}"


def layer(m, n, k, kind="tensor", factor="f16", total="f32"):
    """A matmul with a bias and a ReLU6. A size may be "?"."""
    a, b, c = (
        f"{kind}<{r}x{s}x{e}>" for r, s, e in ((m, k, factor), (k, n, factor), (m, n, total))
    )
    bias, gives = f"{kind}<{n}x{total}>", f" -> {c}" if kind == "tensor" else ""
    first, second, third = (f"%{name}" if gives else "%C" for name in ("f", "m", "g"))
    names = [f"{name} = " if gives else "" for name in (first, second, third)]
    return f"""func.func @layer(%A: {a}, %B: {b}, %bias: {bias}, %C: {c}){gives} {{
  %zero = arith.constant 0.0 : {total}
  %six = arith.constant 6.0 : {total}
  {names[0]}linalg.fill ins(%zero : {total}) outs(%C : {c}){gives}
  {names[1]}linalg.matmul ins(%A, %B : {a}, {b}) outs({first} : {c}){gives}
  {names[2]}linalg.generic {{indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}} ins(%bias : {bias}) outs({second} : {c}) {{
  ^bb0(%b: {total}, %c: {total}):
    %s = arith.addf %c, %b : {total}
    %r = arith.maximumf %s, %zero : {total}
    %t = arith.minimumf %r, %six : {total}
    linalg.yield %t : {total}
  }}{gives}
  return {f"{third} : {c}" if gives else ""}
}}"""


def _match(name, op):
    return f'%{name} = transform.structured.match ops{{["{op}"]}} in %root {ONE}'


def _results(count):
    return f": ({ANY}) -> ({', '.join([ANY] * count)})"


def transformed(text, *steps):
    body = "\n".join(steps)
    script = (
        f"transform.named_sequence @__transform_main(%root: {ANY}) {{\n{body}\ntransform.yield\n}}"
    )
    functions = oracle.output(text, "--mlir-print-local-scope").strip().partition("\n")[2][:-1]
    module = f"module attributes {{transform.with_named_sequence}} {{\n{functions}{script}\n}}"
    flags = ["--transform-interpreter", "--test-transform-dialect-erase-schedule"]
    return oracle.output(module, *flags, "--canonicalize", "--cse")


def tiled(text, tile=16):
    """Loops that carry the tensor, or that take views of the memrefs."""
    tiling = f"transform.structured.tile_using_for %m tile_sizes [{tile}, {tile}, {tile}]"
    return transformed(text, _match("m", "linalg.matmul"), f"%t:4 = {tiling} {_results(4)}")


def fused(text, tile=16):
    """An `scf.forall` over the tiles, with the fill and the epilogue in it."""
    mapping = "(mapping = [#gpu.block<y>, #gpu.block<x>])"
    fuse = f"transform.structured.fuse_into_containing_op %{{}} into %{{}} : ({ANY}, {ANY}) -> ({ANY}, {ANY})"
    return transformed(
        text,
        *map(_match, "emf", ("linalg.generic", "linalg.matmul", "linalg.fill")),
        f"%te, %l1 = transform.structured.tile_using_forall %e tile_sizes [{tile}, {tile}] {mapping} {_results(2)}",
        f"%m2, %l2 = {fuse.format('m', 'l1')}",
        f"%f2, %l3 = {fuse.format('f', 'l2')}",
        f"%t, %k = transform.structured.tile_using_for %m2 tile_sizes [0, 0, {tile}] {_results(2)}",
    )


def vectorized(text):
    return transformed(
        text,
        _match("f", "func.func"),
        f"%g = transform.structured.vectorize_children_and_apply_patterns %f {{fold_type_extensions_into_contract}} {ONE}",
    )


def masked(text, tile=16):
    """The matmul of `tiled`, vectorized with masks."""
    sizes = f"vector_sizes [{tile}, {tile}, {tile}] {{create_named_contraction}}"
    return transformed(
        text, _match("m", "linalg.matmul"), f"transform.structured.vectorize %m {sizes} : {ANY}"
    )


def bufferized(text, *flags, layout="identity-layout-map"):
    options = f"bufferize-function-boundaries function-boundary-type-conversion={layout}"
    return oracle.output(
        text, f"--one-shot-bufferize={options}", "--canonicalize", "--cse", "--canonicalize", *flags
    )


def launched(text):
    text = transformed(
        text,
        _match("f", "func.func"),
        f"%l = transform.gpu.map_forall_to_blocks %f generate_gpu_launch {ONE}",
        f"%t = transform.gpu.map_nested_forall_to_threads %l block_dims = [32, 1, 1] {ONE}",
    )
    return oracle.output(text, "--gpu-launch-sink-index-computations", "--gpu-kernel-outlining")


def kernel(text):
    hoisted = oracle.output(
        vectorized(fused(text)), "--loop-invariant-subset-hoisting", "--canonicalize"
    )
    return launched(bufferized(hoisted))
