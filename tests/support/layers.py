"""Linalg layers, and upstream pipelines that take them towards the hardware or away from it."""

import random
from typing import NamedTuple

V, T = "transform.apply_patterns.vector.", "transform.structured."
BUFFERIZE = (
    "--one-shot-bufferize=bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map"
)
FORMS = ("matmul", "transposed", "generic", "batch", "conv")


class Layer(NamedTuple):
    form: str = "matmul"
    factor: str = "f16"
    acc: str = "f16"
    kind: str = "memref"
    m: object = 32
    n: object = 32
    k: object = 32

    def text(self, name="layer"):
        m, n, k = self.m, self.n, self.k
        shapes = {
            "transposed": (f"{m}x{k}", f"{n}x{k}", f"{m}x{n}"),
            "batch": (f"2x{m}x{k}", f"2x{k}x{n}", f"2x{m}x{n}"),
            "conv": (f"1x3x{m if m == '?' else m + 1}x{k}", f"2x2x{k}x{n}", f"1x2x{m}x{n}"),
        }.get(self.form, (f"{m}x{k}", f"{k}x{n}", f"{m}x{n}"))
        elements = self.factor, self.factor, self.acc
        a, b, c = (f"{self.kind}<{s}x{e}>" for s, e in zip(shapes, elements, strict=True))
        op = f"{self._head()} ins(%A, %B : {a}, {b}) outs(%C : {c}){self._body()}"
        signature = f"func.func @{name}(%A: {a}, %B: {b}, %C: {c})"
        if self.kind == "memref":
            return f"{signature} {{\n  {op}\n  return\n}}\n"
        return f"{signature} -> {c} {{\n  %D = {op} -> {c}\n  return %D : {c}\n}}\n"

    def _head(self):
        right = "n, k" if self.form == "transposed" else "k, n"
        maps = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in ("m, k", right, "m, n"))
        iterators = '["parallel", "parallel", "reduction"]'
        return {
            "matmul": "linalg.matmul",
            "transposed": f"linalg.matmul indexing_maps = [{maps}]",
            "generic": f"linalg.generic {{indexing_maps = [{maps}], iterator_types = {iterators}}}",
            "batch": "linalg.batch_matmul",
            "conv": "linalg.conv_2d_nhwc_hwcf",
        }[self.form]

    def _body(self):
        if self.form != "generic":
            return ""
        narrow, wide, suffix = self.factor, self.acc, "i" if self.acc[0] == "i" else "f"
        extend = "arith.extsi" if suffix == "i" else "arith.extf"
        widened = "".join(f"%w{v} = {extend} %{v} : {narrow} to {wide}\n" for v in "ab")
        lines, factors = (widened, "%wa, %wb") if narrow != wide else ("", "%a, %b")
        return (
            f" {{\n^bb0(%a: {narrow}, %b: {narrow}, %c: {wide}):\n{lines}"
            f"%p = arith.mul{suffix} {factors} : {wide}\n%s = arith.add{suffix} %p, %c : {wide}\n"
            f"linalg.yield %s : {wide}\n}}"
        )

    def tile(self, m, n, k):
        sizes = {"batch": (1, m, n, k), "conv": (1, 1, m, n, 1, 1, k)}.get(self.form, (m, n, k))
        return f"[{', '.join(map(str, sizes))}]"


def _generic(maps, iterators, body):
    """On f32 memrefs of size 16 in each dimension. The last operand is the output."""
    dims = "ijk"[: len(iterators)]
    types = [f"memref<{'16x' * len(each)}f32>" for each in maps]
    listed = ", ".join(f"affine_map<({', '.join(dims)}) -> ({', '.join(m)})>" for m in maps)
    kinds = ", ".join({"p": '"parallel"', "r": '"reduction"'}[each] for each in iterators)
    return (
        f"func.func @other(%A: {types[0]}, %B: {types[1]}, %C: {types[2]}) {{\n"
        f"linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}} "
        f"ins(%A, %B : {types[0]}, {types[1]}) outs(%C : {types[2]}) {{\n"
        f"^bb0(%a: f32, %b: f32, %c: f32):\n{body}\nlinalg.yield %s : f32\n}}\nreturn\n}}\n"
    )


_MULTIPLY_ADD = "%p = arith.mulf %a, %b : f32\n%s = arith.addf %c, %p : f32"
_DISTANCE = (
    "%d = arith.subf %a, %b : f32\n%p = arith.mulf %d, %d : f32\n%s = arith.addf %c, %p : f32"
)
_MIN_PLUS = "%p = arith.addf %a, %b : f32\n%s = arith.minimumf %c, %p : f32"
NO_MATMULS = {
    "elementwise": _generic(("ij", "ij", "ij"), "pp", _MULTIPLY_ADD),
    "row-scale": _generic(("ij", "i", "ij"), "pp", _MULTIPLY_ADD),
    "rank-one": _generic(("i", "j", "ij"), "pp", _MULTIPLY_ADD),
    "row-dots": _generic(("ij", "ij", "i"), "pr", _MULTIPLY_ADD),
    "matvec": _generic(("ij", "j", "i"), "pr", _MULTIPLY_ADD),
    "batched-matvec": _generic(("ijk", "ik", "ij"), "ppr", _MULTIPLY_ADD),
    "total": _generic(("ij", "ij", ""), "rr", _MULTIPLY_ADD),
    "distances": _generic(("ik", "jk", "ij"), "ppr", _DISTANCE),
    "min-plus": _generic(("ik", "kj", "ij"), "ppr", _MIN_PLUS),
}


def random_pipeline(seed, target):
    """A layer, and steps as `schedules.apply` takes them."""
    rng = random.Random(f"{target} {seed}")
    is_sme = target == "sme"
    types = [("f32", "f32"), ("f16", "f32"), ("i8", "i32")] + [("f16", "f16")] * (not is_sme)
    sizes = [rng.choice([16, 32, 48, "?" if is_sme else 64]) for _ in range(3)]
    layer = Layer(rng.choice(FORMS), *rng.choice(types), rng.choice(["memref", "tensor"]), *sizes)
    bufferize = [BUFFERIZE] if layer.kind == "tensor" else []
    if rng.random() < 0.12:
        loops = rng.choice(["loops", "affine-loops", "parallel-loops"])
        return layer, [
            *bufferize,
            f"--convert-linalg-to-{loops}",
            "--canonicalize",
            "--lower-affine",
        ]
    if is_sme:
        rows = rng.choice(["[4]", "[8]", "[8]", 4])
        tile = rows, rows, rng.choice([1, 1, 4])
    else:
        tile = 16, 8 if target == "nvgpu" else 16, 16
    steps = [(f"{T}tile_using_for", f"tile_sizes {layer.tile(*tile)}")]
    if layer.form in ("batch", "conv"):
        steps += ["--linalg-generalize-named-ops"]
        steps += ["transform.apply_patterns.linalg.fold_unit_extent_dims_via_slices"]
        if tile[2] == 1 or layer.kind == "memref":  # that leaves no op of three loops
            return layer, [*steps, *bufferize, "--convert-linalg-to-loops"]
    options = f"vector_sizes [{', '.join(map(str, tile))}]" if is_sme else ""
    if layer.form in ("matmul", "transposed") and rng.random() < 0.3:
        options += " {create_named_contraction}"
    steps += [(f"{T}vectorize", options), f"{V}lower_masked_transfers"]
    if rng.random() < 0.12:
        away = [] if is_sme else ["--lower-vector-multi-reduction"]
        return layer, [*steps, "--canonicalize", *bufferize, *away]
    steps += [f"{V}transfer_permutation_patterns", f"{V}sink_ops", f"{V}reduction_to_contract"]
    steps += [f"{V}fold_arith_extension"] * (rng.random() < 0.7) + bufferize
    if not is_sme and rng.random() < 0.25:
        strategy = rng.choice(["outerproduct", "dot"])
        lowering = f"{V}lower_contraction", f'lowering_strategy = "{strategy}"'
        return layer, [*steps, lowering, f"{V}lower_outerproduct", "--canonicalize"]
    if is_sme:
        steps += [f"{V}rank_reducing_subview_patterns"] * (rng.random() < 0.5)
        steps += [f"{V}lower_contraction", "--canonicalize"]
    elif target == "mma" and rng.random() < 0.3:
        steps += [("transform.apply_patterns.gpu.unroll_vectors_subgroup_mma", "[8, 8, 8]")]
    if rng.random() < 0.5:
        steps += ["--fold-memref-alias-ops", "--loop-invariant-code-motion"]
        steps += [f"{T}hoist_redundant_vector_transfers"]
    return layer, [*steps, "--cse"]
