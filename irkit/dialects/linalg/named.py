"""What each named op means: its loops, its indexing maps and what its body computes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from irkit.ir.affine import AffineMap, Dim, Expr, combine


class Nest(NamedTuple):
    """`loops` names the loops in order, and `accesses` gives each operand's indices.

    An index `hr` is a sliding window: loop h times its stride, plus loop r times its dilation.
    An operand without indices is a scalar.
    """

    loops: str
    accesses: str
    body: str = "multiply-add"


NESTS = {
    "dot": Nest("k", "k, k, "),
    "matvec": Nest("mk", "m k, k, m"),
    "vecmat": Nest("nk", "k, k n, n"),
    "matmul": Nest("mnk", "m k, k n, m n"),
    "batch_matvec": Nest("bmk", "b m k, b k, b m"),
    "batch_vecmat": Nest("bnk", "b k, b k n, b n"),
    "batch_matmul": Nest("bmnk", "b m k, b k n, b m n"),
    "batch_reduce_matmul": Nest("bmnk", "b m k, b k n, m n"),
    "mmt4d": Nest("mnkxyz", "m k x z, n k y z, m n x y"),
    "batch_mmt4d": Nest("bmnkxyz", "b m k x z, b n k y z, b m n x y"),
    "quantized_matmul": Nest("mnk", "m k, k n, , , m n", "quantized"),
    "quantized_batch_matmul": Nest("bmnk", "b m k, b k n, , , b m n", "quantized"),
    # Releases before 22 have these four.
    "matmul_transpose_a": Nest("mnk", "k m, k n, m n"),
    "matmul_transpose_b": Nest("mnk", "m k, n k, m n"),
    "batch_matmul_transpose_a": Nest("bmnk", "b k m, b k n, b m n"),
    "batch_matmul_transpose_b": Nest("bmnk", "b m k, b n k, b m n"),
    "conv_1d": Nest("ws", "ws, s, w"),
    "conv_2d": Nest("hwrs", "hr ws, r s, h w"),
    "conv_3d": Nest("dhwqrs", "dq hr ws, q r s, d h w"),
    "conv_1d_nwc_wcf": Nest("nwfsc", "n ws c, s c f, n w f"),
    "conv_1d_ncw_fcw": Nest("nfwcs", "n c ws, f c s, n f w"),
    "conv_2d_nhwc_hwcf": Nest("nhwfrsc", "n hr ws c, r s c f, n h w f"),
    "conv_2d_nhwc_fhwc": Nest("nhwfrsc", "n hr ws c, f r s c, n h w f"),
    "conv_2d_nchw_fchw": Nest("nfhwcrs", "n c hr ws, f c r s, n f h w"),
    "conv_2d_nhwc_hwcf_q": Nest("nhwfrsc", "n hr ws c, r s c f, , , n h w f", "quantized"),
    "conv_2d_nhwc_fhwc_q": Nest("nhwfrsc", "n hr ws c, f r s c, , , n h w f", "quantized"),
    "conv_2d_nchw_fchw_q": Nest("nfhwcrs", "n c hr ws, f c r s, , , n f h w", "quantized"),
    "conv_2d_ngchw_fgchw": Nest("ngfhwcrs", "n g c hr ws, f g c r s, n g f h w"),
    "conv_2d_ngchw_gfchw": Nest("ngfhwcrs", "n g c hr ws, g f c r s, n g f h w"),
    "conv_2d_nhwgc_gfhwc": Nest("nhwgfrsc", "n hr ws g c, g f r s c, n h w g f"),
    "conv_3d_ndhwc_dhwcf": Nest("ndhwfqrsc", "n dq hr ws c, q r s c f, n d h w f"),
    "conv_3d_ncdhw_fcdhw": Nest("nfdhwcqrs", "n c dq hr ws, f c q r s, n f d h w"),
    "depthwise_conv_1d_nwc_wc": Nest("nwcs", "n ws c, s c, n w c"),
    "depthwise_conv_1d_ncw_cw": Nest("nwcs", "n c ws, c s, n c w"),
    "depthwise_conv_1d_nwc_wcm": Nest("nwcms", "n ws c, s c m, n w c m"),
    "depthwise_conv_2d_nhwc_hwc": Nest("nhwcrs", "n hr ws c, r s c, n h w c"),
    "depthwise_conv_2d_nchw_chw": Nest("nhwcrs", "n c hr ws, c r s, n c h w"),
    "depthwise_conv_2d_nhwc_hwcm": Nest("nhwcmrs", "n hr ws c, r s c m, n h w c m"),
    **{
        f"pooling_{layout}_{kind}": Nest(loops, accesses, f"pool {body}")
        for layout, loops, accesses, kinds in [
            ("nwc", "nwcs", "n ws c, s, n w c", "sum max min max_unsigned min_unsigned"),
            ("nhwc", "nhwcrs", "n hr ws c, r s, n h w c", "sum max min max_unsigned min_unsigned"),
            ("ndhwc", "ndhwcqrs", "n dq hr ws c, q r s, n d h w c", "sum max min"),
            ("ncw", "ncws", "n c ws, s, n c w", "sum max"),
            ("nchw", "nchwrs", "n c hr ws, r s, n c h w", "sum max"),
        ]
        for kind in kinds.split()
        for body in [kind.replace("sum", "add")]
    },
}

# The scalar op behind each elementwise function: on floats, on integers and on i1.
FUNCTIONS: dict[str, tuple[str, str, str]] = {
    "add": ("arith.addf", "arith.addi", "arith.ori"),
    "sub": ("arith.subf", "arith.subi", ""),
    "mul": ("arith.mulf", "arith.muli", "arith.andi"),
    "div": ("arith.divf", "arith.divsi", ""),
    "div_unsigned": ("", "arith.divui", ""),
    "max": ("arith.maximumf", "arith.maxsi", "arith.maxsi"),
    "min": ("arith.minimumf", "arith.minsi", "arith.minsi"),
    "max_unsigned": ("arith.maximumf", "arith.maxui", "arith.maxui"),
    "min_unsigned": ("arith.minimumf", "arith.minui", "arith.minui"),
    "powf": ("math.powf", "", ""),
    "select": ("arith.select",) * 3,
    "negf": ("arith.negf", "", ""),
    "abs": ("math.absf", "", ""),
    "square": ("arith.mulf", "", ""),
    "reciprocal": ("arith.divf", "", ""),
    **{name: (f"math.{name}", "", "") for name in ("ceil", "erf", "exp", "floor", "log", "round")},
    **{name: (f"math.{name}", "", "") for name in ("rsqrt", "sqrt", "tanh")},
}
ELEMENTWISE = [name for name in FUNCTIONS if name not in ("max_unsigned", "min_unsigned")]


def arity_of(function: str) -> int:
    binary = ("add", "sub", "mul", "div", "max", "min", "powf")
    return 3 if function == "select" else 2 if function.partition("_")[0] in binary else 1


@cache
def maps_of(nest: Nest, strides: Sequence[int], dilations: Sequence[int]) -> tuple[AffineMap, ...]:
    """`strides` and `dilations` have one entry for each window, or one for all."""
    windows = [index for index in nest.accesses.split(",")[0].split() if len(index) == 2]

    def expression(index: str) -> Expr:
        dims = [Dim(nest.loops.index(loop)) for loop in index]
        if len(dims) == 1:
            return dims[0]
        stride, dilation = (each[windows.index(index) % len(each)] for each in (strides, dilations))
        return combine("+", combine("*", dims[0], stride), combine("*", dims[1], dilation))

    accesses = (access.split() for access in nest.accesses.split(","))
    return tuple(AffineMap(len(nest.loops), 0, tuple(map(expression, each))) for each in accesses)
