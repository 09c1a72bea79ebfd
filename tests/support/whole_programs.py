"""Seeded whole programs: host code, launches, shared buffers, views, loops and branches."""

import itertools
import math
import random
from typing import NamedTuple

BLOCKS = [(32, 1, 1), (64, 1, 1), (128, 1, 1), (32, 4, 1), (64, 2, 1), (16, 2, 1), (8, 4, 2)]
ODD_BLOCKS = [(1, 1, 1), (16, 1, 1), (48, 1, 1), (2, 2, 1)]
FULL = "{in_bounds = [true, true]}"
SCRAP = "memref<64x64xf32>"

# Work beside the matmul, on the buffers %X and %Y and the index %n. @ starts a new name.
_LOAD, _STORE = (
    f"@v = memref.load %X[%n, %c0] : {SCRAP}\n",
    f"\nmemref.store @w, %Y[%n, %c1] : {SCRAP}",
)
_AT = f"\n@z = arith.constant 1.0 : f32\nmemref.store @z, %Y[@w, %c0] : {SCRAP}"
_ROW = f"@z = arith.constant 0.0 : f32\n@v = vector.transfer_read %X[%n, %c0], @z : {SCRAP}, vector<4xf32>\n"
_TILE = f"@z = arith.constant 0.0 : f32\n@v = vector.transfer_read %X[%n, %c0], @z : {SCRAP}, vector<4x4xf32>\n"
OTHER_WORK = (
    _LOAD + "@w = math.exp @v : f32" + _STORE,
    _LOAD + "@u = math.tanh @v : f32\n@w = arith.maximumf @u, @v : f32" + _STORE,
    _LOAD + "@w = arith.remf @v, @v : f32" + _STORE,
    "@u = index.add %n, %c1\n@w = index.minu @u, %c16" + _AT,
    "@w = affine.min affine_map<(d) -> (d ceildiv 3, 7)>(%n)" + _AT,
    "@u:2 = affine.delinearize_index %n into (4) : index, index\n@w = affine.linearize_index [@u#1, @u#0] by (8) : index" + _AT,
    "scf.forall (@w) in (4) {" + _AT + "\n}",
    "scf.parallel (@w) = (%c0) to (%c16) step (%c1) {" + _AT + "\n}",
    f"affine.for @k = 0 to 4 {{\n@v = affine.load %X[@k, @k] : {SCRAP}\naffine.store @v, %Y[@k, 0] : {SCRAP}\n}}",
    f"@z = arith.constant 1.0 : f32\nlinalg.fill ins(@z : f32) outs(%Y : {SCRAP})",
    f"memref.copy %X, %Y : {SCRAP} to {SCRAP}",
    f"@s = memref.collapse_shape %Y [[0, 1]] : {SCRAP} into memref<4096xf32>\n{_LOAD}memref.store @v, @s[%n] : memref<4096xf32>",
    _ROW + f"@w = arith.mulf @v, @v : vector<4xf32>\nvector.transfer_write @w, %Y[%n, %c0] : vector<4xf32>, {SCRAP}",
    _ROW + "@w = vector.reduction <add>, @v : vector<4xf32> into f32" + _STORE,
    _TILE + f"@w = math.absf @v : vector<4x4xf32>\nvector.transfer_write @w, %Y[%n, %c0] : vector<4x4xf32>, {SCRAP}",
    f"@w = arith.constant dense<0.0> : vector<4x4xf32>\nvector.transfer_write @w, %Y[%n, %c0] {FULL} : vector<4x4xf32>, {SCRAP}",
    f"@w = vector.load %X[%c0, %c0] : {SCRAP}, vector<4x4xf32>\nvector.store @w, %Y[%n, %c0] : {SCRAP}, vector<4x4xf32>",
)  # fmt: skip
HOST_CHAIN = (
    f"@z = arith.constant 0.0 : f32\n@v = vector.transfer_read %X[%c0, %c0], @z : {SCRAP}, vector<16x16xf32>\n"
    f"@w = arith.addf @v, @v : vector<16x16xf32>\nvector.transfer_write @w, %Y[%c0, %c0] : vector<16x16xf32>, {SCRAP}"
)


class Program(NamedTuple):
    text: str
    is_for_whole_warps: bool = True  # as the generator has worked it out, thread by thread


class _Writer:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), itertools.count()

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *options):
        return self.random.choice(options)

    def named(self, text):
        return text.replace("@", f"%o{next(self.numbers)}_")

    def other_work(self, probability):
        return self.named(self.pick(*OTHER_WORK)) if self.chance(probability) else ""


def _constants(*numbers):
    return "\n".join(f"%c{n} = arith.constant {n} : index" for n in sorted({0, 1, 16, *numbers}))


class _Gpu(_Writer):
    def __init__(self, seed, target, backend):
        super().__init__(seed)
        self.target, self.backend = target, backend
        self.home = self.pick("function", "launch", "launch", "kernel", "kernel", "launch_func")
        self.block = self.pick(*(ODD_BLOCKS if self.chance(0.08) else BLOCKS))
        if self.home == "function":
            self.block = (32, 1, 1)
        self.is_sound = math.prod(self.block) % 32 == 0
        self.factor, self.sum = self.pick(*[("f16", "f16"), ("f16", "f32")] * 3, ("i8", "i32"))
        self.n, self.k = (8, 16) if target == "nvgpu" else (16, 16)
        self.width = self.pick(64, 64, 64, 64, 72, 68)
        self.space = "3" if backend == "spirv" else "#gpu.address_space<workgroup>"
        self.top, self.attributions = [], []

    def per_thread(self, choices):
        """One of the `choices`, each the text of an affine expression and the same in Python."""
        x, y, z = self.block
        linear = f"(d0 + {x} * d1 + {x * y} * d2)"
        text, function = self.pick(*choices(linear))
        threads = [(n % x, n // x % y, n // (x * y), n) for n in range(x * y * z)]
        values = [function(*thread) for thread in threads]
        return f"affine.apply affine_map<(d0, d1, d2) -> ({text})>(%tx, %ty, %tz)", values

    def must_agree(self, values):
        self.is_sound &= all(len(set(values[n : n + 32])) == 1 for n in range(0, len(values), 32))

    def row(self):
        if self.home == "function":
            return "%row = affine.apply affine_map<(d) -> (d * 16)>(%n)"
        op, values = self.per_thread(
            lambda linear: [
                *[(f"{linear} floordiv 32", lambda x, y, z, n: n // 32)] * 8,
                ("d1", lambda x, y, z, n: y),
                ("d0 floordiv 32 + d2", lambda x, y, z, n: x // 32 + z),
                ("d0 mod 4", lambda x, y, z, n: x % 4),
            ]
        )
        self.must_agree(values)
        return (
            f"%own = {op}\n%row = affine.apply affine_map<(b, w) -> (b * 64 + w * 16)>(%bx, %own)"
        )

    def in_a_branch(self, body):
        kind = self.pick("", "", "", "size", "thread" if self.home != "function" else "size")
        if not kind:
            return body
        test = "%taken = arith.cmpi slt, %n, %c16 : index"
        if kind == "thread":
            op, values = self.per_thread(lambda linear: [(linear, lambda x, y, z, n: n)])
            limit = self.pick(64, 64, 96, 16, 40)
            self.must_agree([value < limit for value in values])
            test = f"%id = {op}\n%limit = arith.constant {limit} : index\n%taken = arith.cmpi ult, %id, %limit : index"
        return f"{test}\nscf.if %taken {{\n{body}\n}}"

    def shared(self, name, type, is_aligned):
        if self.backend == "spirv":
            return f"%{name} = memref.alloc() : {type}"
        if self.home in ("kernel", "launch_func") and self.chance(0.6):
            self.attributions.append(f"%{name}: {type}{' {llvm.align = 32 : i64}' * is_aligned}")
            return ""
        self.top.append(
            f'memref.global "private" @{name} : {type}{" {alignment = 32}" * is_aligned}'
        )
        return f"%{name} = memref.get_global @{name} : {type}"

    def staged(self, b):
        """The lines that copy B to workgroup memory, and that buffer and its type."""
        rows = 1024 if self.home != "function" and self.chance(0.1) else 64
        type = f"memref<{rows}x64x{self.factor}, {self.space}>"
        lines = [self.shared("tile", type, self.chance(0.7))]
        if self.chance(0.3):
            flag = f"memref<3x{self.factor}, {self.space}>"
            lines += [self.shared("flag", flag, False), f"memref.store %pad, %flag[%n] : {flag}"]
        lines += [
            "scf.for %i = %c0 to %c64 step %c1 {\nscf.for %j = %c0 to %c64 step %c1 {",
            f"%e = memref.load %B[%i, %j] : {b}\nmemref.store %e, %tile[%i, %j] : {type}\n}}\n}}",
            "gpu.barrier",
        ]
        return "\n".join(filter(None, lines)), "%tile", type

    def read(self, name, buffer, type, at, shape):
        vector, lines = f"vector<{shape}x{self.factor}>", []
        if buffer == "%A" and self.chance(0.4):
            view = f"memref<{shape}x{self.factor}, strided<[{self.width}, 1], offset: ?>>"
            lines.append(
                f"%view = memref.subview %A[{at}] [{shape.replace('x', ', ')}] [1, 1] : {type} to {view}"
            )
            buffer, type, at = "%view", view, "%c0, %c0"
        is_extended = self.factor == "i8" and self.target == "mma"
        lines.append(
            f"{name}{'0' * is_extended} = vector.transfer_read {buffer}[{at}], %pad {FULL} : {type}, {vector}"
        )
        if is_extended:
            lines.append(
                f"{name} = arith.{self.extension} {name}0 : {vector} to vector<{shape}xi32>"
            )
        return "\n".join(lines), f"vector<{shape}xi32>" if is_extended else vector

    def matmul(self, a, b, c):
        total, self.extension = f"vector<16x{self.n}x{self.sum}>", self.pick("extsi", "extui")
        zero = "0" if self.sum == "i32" else "0.0"
        copy, buffer, b = self.staged(b) if self.chance(0.35) else ("", "%B", b)
        left, left_type = self.read("%a", "%A", a, "%row, %k", f"16x{self.k}")
        right, right_type = self.read("%b", buffer, b, "%c0, %k", f"{self.n}x{self.k}")
        maps = ", ".join(f"affine_map<(m, n, k) -> ({dims})>" for dims in ("m, k", "n, k", "m, n"))
        head = f"scf.for %k = %c0 to %c{self.pick(32, 64)} step %c16"
        start = f"vector.transfer_read %C[%row, %c0], %zero {FULL} : {c}, {total}"
        lines = [
            f"%start = {start if self.chance(0.8) else f'arith.constant dense<{zero}> : {total}'}",
            f"%d = {head} iter_args(%acc = %start) -> ({total}) {{\n{left}\n{right}",
            f'%next = vector.contract {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}} '
            f"%a, %b, %acc : {left_type}, {right_type} into {total}\nscf.yield %next : {total}\n}}",
        ]
        ops = (
            "arith.addf %d, %d",
            "arith.subf %d, %start",
            "arith.maximumf %d, %start",
            "math.exp %d",
        )
        result = "%d"
        if self.chance(0.35):
            lines.append(
                f"%r = {'arith.addi %d, %d' if self.sum == 'i32' else self.pick(*ops)} : {total}"
            )
            result = "%r"
        mask = ""
        if self.chance(0.12):
            lines.append(f"%mask = vector.create_mask %n, %c16 : vector<16x{self.n}xi1>")
            mask = ", %mask"
        lines.append(f"vector.transfer_write {result}, %C[%row, %c0]{mask} {FULL} : {total}, {c}")
        pads = f"%pad = arith.constant {'0' if self.factor == 'i8' else '0.0'} : {self.factor}\n%zero = arith.constant {zero} : {self.sum}"
        body = self.in_a_branch("\n".join(lines))
        return "\n".join(filter(None, [pads, self.row(), copy, body, self.other_work(0.3)]))

    def text(self):
        a, b, c = (
            f"memref<128x{self.width}x{self.factor}>",
            f"memref<64x64x{self.factor}>",
            f"memref<128x16x{self.sum}>",
        )
        arguments = f"%A: {a}, %B: {b}, %C: {c}, %X: {SCRAP}, %Y: {SCRAP}, %n: index"
        constants, body = _constants(2, 32, 64, *self.block), self.matmul(a, b, c)
        top, (x, y, z) = "\n".join(self.top), self.block
        if self.home == "function":
            return f"{top}\nfunc.func @kernel({arguments}) {{\n{constants}\n{body}\nreturn\n}}\n"
        host = self.named(HOST_CHAIN) if self.chance(0.08) else self.other_work(0.4)
        if self.home == "launch":
            launch = f"gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c{x}, %sy = %c{y}, %sz = %c{z})"
            return f"{top}\nfunc.func @main({arguments}) {{\n{constants}\n{launch} {{\n{body}\ngpu.terminator\n}}\n{host}\nreturn\n}}\n"
        ids = "%bx = gpu.block_id x\n" + "\n".join(
            f"%t{axis} = gpu.thread_id {axis}" for axis in "xyz"
        )
        size = (
            f" attributes {{known_block_size = array<i32: {x}, {y}, {z}>}}"
            if self.home == "kernel"
            else ""
        )
        shared = f" workgroup({', '.join(self.attributions)})" if self.attributions else ""
        chip = self.pick("sm_75", "sm_80", "sm_90", "sm_60")
        named = (
            f' [#nvvm.target<chip = "{chip}">]'
            if self.backend == "nvvm" and self.chance(0.25)
            else ""
        )
        kernel = f"gpu.module @kernels{named} {{\n{top}\ngpu.func @kernel({arguments}){shared} kernel{size} {{\n{constants}\n{ids}\n{body}\ngpu.return\n}}\n}}"
        passed = arguments.replace(": ", " : ")
        launch = f"gpu.launch_func @kernels::@kernel blocks in (%c2, %c1, %c1) threads in (%c{x}, %c{y}, %c{z}) args({passed})"
        main = (
            f"func.func @main({arguments}) {{\n{constants}\n{launch}\n{host}\nreturn\n}}"
            if self.home == "launch_func"
            else ""
        )
        return f"module attributes {{gpu.container_module}} {{\n{kernel}\n{main}\n}}\n"


def gpu_program(seed, target, backend):
    writer = _Gpu(seed, target, backend)
    return Program(writer.text(), writer.is_sound)


def sme_program(seed):
    writer = _Writer(seed)
    element, lanes = writer.pick(*[("f32", 4)] * 4, ("f16", 8), ("bf16", 8), ("f64", 2))
    down, across = (lanes * writer.pick(1, 2, 2) for _ in range(2))
    tile, mask = (f"vector<[{down}]x[{across}]x{each}>" for each in (element, "i1"))
    column, row = (f"vector<[{size}]x{element}>" for size in (down, across))
    buffer = f"memref<?x?x{element}>"
    out = writer.pick(*[buffer] * 6, f"memref<?x?x{element}, strided<[?, ?], offset: ?>>")
    lines = [
        _constants(down, across),
        f"%pad = arith.constant 0.0 : {element}\n%vscale = vector.vscale",
        f"%rows = arith.muli %vscale, %c{down} : index\n%columns = arith.muli %vscale, %c{across} : index",
        f"%M = memref.dim %C, %c0 : {out}\n%N = memref.dim %C, %c1 : {out}\n%K = memref.dim %B, %c0 : {buffer}",
        "scf.for %i = %c0 to %M step %rows {\nscf.for %j = %c0 to %N step %columns {",
        "%m = affine.min affine_map<(i)[size, step] -> (size - i, step)>(%i)[%M, %rows]",
        writer.pick("%w = arith.subi %N, %j : index", "%w = index.sub %N, %j"),
        f"%mask = vector.create_mask %m, %w : {mask}",
    ]
    place, type = "%C[%i, %j]", out
    if out == buffer and writer.chance(0.4):
        place, type = "%view[%c0, %c0]", f"memref<?x?x{element}, strided<[?, 1], offset: ?>>"
        lines.append(f"%view = memref.subview %C[%i, %j] [%m, %w] [1, 1] : {out} to {type}")
    access = writer.pick(*[f", %mask {FULL}"] * 5, "")
    start = writer.pick(
        f"vector.transfer_read {place}, %pad{access} : {type}, {tile}",
        f"arith.constant dense<0.0> : {tile}",
    )
    product = f"vector.outerproduct %a, %b, %acc : {column}, {row}"
    lines += [
        f"%start = {start}\n%d = scf.for %k = %c0 to %K step %c1 iter_args(%acc = %start) -> ({tile}) {{",
        f"%a = vector.transfer_read %A[%k, %i], %pad : {buffer}, {column}",
        f"%b = vector.transfer_read %B[%k, %j], %pad : {buffer}, {row}",
        f"%next = {writer.pick(product, f'vector.mask %mask {{ {product} }} : {mask} -> {tile}')}",
        f"scf.yield %next : {tile}\n}}",
    ]
    epilogue = writer.pick(*[""] * 5, "arith.mulf %d, %d", "math.absf %d", "math.exp %d")
    lines.append(epilogue and f"%r = {epilogue} : {tile}")
    store = f"vector.transfer_write {'%r' if epilogue else '%d'}, {place}{access} : {tile}, {type}"
    guarded = f"%taken = arith.cmpi slt, %n, %c16 : index\nscf.if %taken {{\n{store}\n}}"
    lines += [writer.pick(store, store, guarded), "}\n}", writer.other_work(0.4)]
    arguments = f"%A: {buffer}, %B: {buffer}, %C: {out}, %X: {SCRAP}, %Y: {SCRAP}, %n: index"
    text = "\n".join([f"func.func @kernel({arguments}) {{", *filter(None, lines), "return\n}\n"])
    if writer.chance(0.3):
        types = ", ".join([buffer, buffer, out, SCRAP, SCRAP, "index"])
        call = f"func.call @kernel(%A, %B, %C, %X, %Y, %n) : ({types}) -> ()"
        text += f"func.func @main({arguments}) {{\n{_constants()}\n{call}\n{writer.other_work(0.5)}\nreturn\n}}\n"
    return Program(text)
