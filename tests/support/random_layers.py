"""Seeded random layers in linalg, each with what NumPy says that it computes."""

import math
import random
from dataclasses import dataclass

import numpy as np

GPU_TYPES = (("f16", "f16"), ("f16", "f32"), ("i8", "i32"))
SME_TYPES = (("f32", "f32"), ("f16", "f32"), ("i8", "i32"))
ROUTES = (("mma", "nvvm"), ("mma", "spirv"), ("nvgpu", "nvvm"), ("sme", "arm-sme"))
NUMPY_TYPES = {"f16": np.float16, "f32": np.float32, "i8": np.int8, "i32": np.int32}
# The indices of A, B and C. In a convolution, the loops h and r of `hr` share an index.
FORMS = {
    "matmul": "m k, k n, m n",
    "transposed-a": "k m, k n, m n",
    "transposed-b": "m k, n k, m n",
    "batch": "b m k, b k n, b m n",
    "batch-transposed-b": "b m k, b n k, b m n",
    "generic": "m k, k n, m n",
    "generic-transposed": "k m, n k, m n",
    "generic-result-transposed": "m k, k n, n m",
    "generic-shared-weights": "b m k, k n, b m n",
    "contract": "m k, n k, m n",
    "conv_2d_nhwc_hwcf": "b hr ms k, r s k n, b h m n",
    "conv_2d_nhwc_fhwc": "b hr ms k, n r s k, b h m n",
    "conv_2d_nchw_fchw": "b k hr ns, m k r s, b m h n",
}


@dataclass(frozen=True)
class Layer:
    form: str = "matmul"
    types: tuple[str, str] = ("f16", "f32")
    m: int = 64
    n: int = 64
    k: int = 64
    on: str = "tensor"
    fill: bool = False
    bias: bool = False
    activation: str = ""  # "relu" or "gelu"
    dynamic: bool = False
    in_place: bool = True  # on tensors: whether the result goes to an argument
    named_epilogue: bool = False
    window: int = 1
    stride: int = 1
    order: int = 0  # seeds the order of a generic's loops

    @property
    def indices(self):
        return [each.split() for each in FORMS[self.form].split(",")]

    @property
    def shapes(self):
        """Of A, B, the bias and C."""
        sizes = {
            "b": 2,
            "h": 3,
            "r": self.window,
            "s": self.window,
            "m": self.m,
            "n": self.n,
            "k": self.k,
        }

        def size(index):
            return sizes.get(index) or (sizes[index[0]] - 1) * self.stride + self.window

        a, b, c = (tuple(map(size, each)) for each in self.indices)
        return a, b, (c[self._bias_axis],), c

    @property
    def _bias_axis(self):
        return 1 if "nchw" in self.form else len(self.indices[2]) - 1

    @property
    def elements(self):
        return self.types[0], self.types[0], self.types[1], self.types[1]

    def _product(self, operands):
        loops = sorted({loop for each in self.indices for loop in each}, key="bmnk".find)
        if self.form.startswith("generic"):
            random.Random(self.order).shuffle(loops)
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in self.indices
        )
        if self.form.startswith("conv"):
            steps = f"strides = dense<{self.stride}> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>"
            return f"linalg.{self.form} {{{steps}}} {operands}"
        if not self.form.startswith("generic"):
            name = (
                "contract"
                if self.form == "contract"
                else "batch_matmul"
                if "b" in loops
                else "matmul"
            )
            stated = "" if self.form in ("matmul", "batch") else f"indexing_maps = [{maps}] "
            return f"linalg.{name} {stated}{operands}"
        narrow, wide = self.types
        kind, extend = ("f", "extf") if wide[0] == "f" else ("i", "extsi")
        kinds = ", ".join('"reduction"' if loop == "k" else '"parallel"' for loop in loops)
        widened = [
            f"%{x}w = arith.{extend} %{x} : {narrow} to {wide}" for x in "ab" if narrow != wide
        ]
        w = "w" if widened else ""
        body = [
            *widened,
            f"%p = arith.mul{kind} %a{w}, %b{w} : {wide}",
            f"%s = arith.add{kind} %c, %p : {wide}",
        ]
        return _generic(
            maps, kinds, operands, f"%a: {narrow}, %b: {narrow}, %c: {wide}", body, f"%s : {wide}"
        )

    def _epilogue(self):
        """Scalar ops from %c and %b to %out."""
        type = self.types[1]
        is_float = type[0] == "f"
        lines, x = [], "%c"
        if self.bias and not self.named_epilogue:
            lines, x = [f"%x = arith.add{type[0]} %c, %b : {type}"], "%x"
        if self.activation == "relu":
            lines.append(f"%y = arith.{'maximumf' if is_float else 'maxsi'} {x}, %zero : {type}")
        if self.activation == "gelu":
            constants = {"half": 0.5, "one": 1.0, "root": 0.70703125}
            lines += [
                f"%{name} = arith.constant {value} : {type}" for name, value in constants.items()
            ]
            steps = (
                f"t = arith.mulf {x}, %root",
                "e = math.erf %t",
                "u = arith.addf %e, %one",
                f"h = arith.mulf {x}, %half",
                "y = arith.mulf %h, %u",
            )
            lines += [f"%{step} : {type}" for step in steps]
        return lines, "%y" if self.activation else x

    def __str__(self):
        a, b, bias, c = (
            f"{self.on}<{'x'.join('?' if self.dynamic else str(size) for size in shape)}x{element}>"
            for shape, element in zip(self.shapes, self.elements, strict=True)
        )
        wide, on_tensors = self.types[1], self.on == "tensor"
        lines, current = (
            [f"%zero = arith.constant {'0.0' if wide[0] == 'f' else '0'} : {wide}"],
            "%C",
        )

        def empty():
            if self.in_place:
                return current
            lines.append(f"%e{len(lines)} = tensor.empty() : {c}")
            return f"%e{len(lines) - 1}"

        def emit(text, has_arrow=True):
            result = f"%r{len(lines)}"
            lines.append(
                f"{result} = {text}{f' -> {c}' if has_arrow else ''}" if on_tensors else text
            )
            return result if on_tensors else current

        rank = len(self.shapes[3])
        if self.bias and self.named_epilogue:  # as the first value of the sum
            others = [axis for axis in range(rank) if axis != self._bias_axis]
            current = emit(
                f"linalg.broadcast ins(%bias : {bias}) outs({empty()} : {c}) dimensions = {others}",
                False,
            )
        elif self.fill:
            current = emit(f"linalg.fill ins(%zero : {wide}) outs({empty()} : {c})")
        current = emit(self._product(f"ins(%A, %B : {a}, {b}) outs({current} : {c})"))
        body, result = self._epilogue()
        if body:
            dims = ", ".join(f"d{axis}" for axis in range(rank))
            whole = f"affine_map<({dims}) -> ({dims})>"
            maps, arguments = (
                [f"affine_map<({dims}) -> (d{self._bias_axis})>", whole],
                f"%b: {wide}, %c: {wide}",
            )
            operands = f"ins(%bias : {bias}) outs({current} : {c})"
            if not self.in_place:
                maps, arguments = [*maps, whole], f"{arguments}, %o: {wide}"
                operands = f"ins(%bias, {current} : {bias}, {c}) outs({empty()} : {c})"
            kinds = ", ".join(['"parallel"'] * rank)
            current = emit(
                _generic(", ".join(maps), kinds, operands, arguments, body, f"{result} : {wide}")
            )
        lines.append(f"return {current} : {c}" if on_tensors else "return")
        signature = f"(%A: {a}, %B: {b}, %bias: {bias}, %C: {c})" + (
            f" -> {c}" if on_tensors else ""
        )
        return (
            f"func.func @layer{signature} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
        )

    def arguments(self, seed=0):
        generator = np.random.default_rng(seed)
        return [
            (
                generator.integers(-128, 128, shape)
                if element[0] == "i"
                else generator.integers(-4, 5, shape) / 4
            ).astype(NUMPY_TYPES[element])
            for shape, element in zip(self.shapes, self.elements, strict=True)
        ]

    def expected(self, *arguments):
        a, b, bias, c = (each.astype(np.float64) for each in arguments)
        left, right, result = self.indices
        if windows := [axis for axis, index in enumerate(left) if len(index) == 2]:
            a = np.lib.stride_tricks.sliding_window_view(a, (self.window,) * 2, windows)
            a = a[
                tuple(slice(None, None, self.stride if axis in windows else 1) for axis in range(4))
            ]
            left = [*(index[0] for index in left), "r", "s"]
        total = np.einsum(f"{''.join(left)},{''.join(right)}->{''.join(result)}", a, b)
        if not (self.fill or (self.bias and self.named_epilogue)):
            total += c
        if self.bias:
            total += bias.reshape([-1 if axis == self._bias_axis else 1 for axis in range(c.ndim)])
        if self.activation == "gelu":
            return total / 2 * (1 + np.vectorize(math.erf)(total * 0.70703125))
        return np.maximum(total, 0) if self.activation else total


def _generic(maps, kinds, operands, arguments, body, result):
    lines = [
        f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} {operands} {{",
        f"^bb0({arguments}):",
    ]
    return "\n  ".join([*lines, *(f"  {line}" for line in (*body, f"linalg.yield {result}")), "}"])


def random_layer(seed):
    """A target, its backend, and a layer from the range that recipes cover."""
    choose = random.Random(seed)
    target, backend = ROUTES[seed % len(ROUTES)]
    form, types = (
        choose.choice(list(FORMS)),
        choose.choice(SME_TYPES if target == "sme" else GPU_TYPES),
    )
    is_ragged, is_conv = choose.random() < 0.45, form.startswith("conv")
    m, n, k = (
        choose.randint(2, 100) if is_ragged and choose.random() < 0.7 else 16 * choose.randint(1, 6)
        for _ in range(3)
    )
    on, fill = choose.choice(("tensor", "memref")), choose.random() < 0.6
    dynamic = target == "sme" and not is_conv and choose.random() < 0.4
    return target, backend, Layer(
        form, types, m, n, k, on, fill,
        bias=choose.random() < 0.5,
        activation=choose.choice(("", "relu", "gelu") if types[1][0] == "f" else ("", "relu")),
        dynamic=dynamic,
        in_place=on == "memref" or dynamic or not fill or choose.random() < 0.5,
        named_epilogue=choose.random() < 0.25,
        window=choose.choice((1, 3)) if is_conv else 1,
        stride=2 if is_conv and on == "tensor" and choose.random() < 0.3 else 1,
        order=seed,
    )  # fmt: skip
