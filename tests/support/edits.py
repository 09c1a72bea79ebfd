"""Seeded edits to the example kernels, of the kinds that other passes and people leave behind."""

import random
import re

import irkit

NAMES = (
    "matmul_f16",
    "int8",
    "bias_relu_f16",
    "bias_relu_f16_fixed",
    "attention_f16",
    "tile32_f16",
)
_TILE = re.compile(
    r"(%\w+) = (?:vector\.transfer_read .*, |vector\.contract .* into |(?:arith\.\w+f|math\.\w+) .* : )"
    r"(vector<(\d+x\d+)x(\w+)>)$"
)
_TRANSFER = re.compile(
    r"vector\.transfer_(?:read |write %\w+, )(%\w+)\[.*(memref<((?:\d+x)+\w+)[^>]*>>?)"
)

# @ starts a new name. $v is a tile of type $V, with the shape $S and the element type $E.
_ELEMENT = "@e = vector.extract $v[0, 0] : $E from $V\n"
_ROW = "@r = vector.extract $v[0] : $R from $V\n"
ON_TILES = (
    _ELEMENT + "@x = llvm.freeze @e : $E",
    _ELEMENT + "@x = llvm.$add @e, @e : $E\n@y = llvm.$add @x, @e : $E",
    _ELEMENT + "@x = llvm.$add @e, @e : $E\nvector.print @x : $E",
    _ELEMENT + "@x = spirv.$Add @e, @e : $E",
    _ELEMENT + "@x = tensor.from_elements @e : tensor<1x$E>",
    _ELEMENT
    + "@x = tensor.splat @e : tensor<4x$E>\n@y = tosa.abs @x : (tensor<4x$E>) -> tensor<4x$E>",
    _ELEMENT
    + "@x = tensor.splat @e : tensor<4x$E>\n@y = bufferization.to_buffer @x : tensor<4x$E> to memref<4x$E>",
    _ELEMENT + '@x = "other.op"(@e) : ($E) -> $E',
    _ELEMENT + "@x = gpu.subgroup_reduce add @e : ($E) -> $E",
    _ELEMENT + "@x = gpu.subgroup_broadcast @e, first_active_lane : $E",
    _ELEMENT + "@w = arith.constant 32 : i32\n@x, @ok = gpu.shuffle idx @e, @w, @w : $E",
    _ELEMENT + "@m = memref.alloca() : memref<$E>\nmemref.store @e, @m[] : memref<$E>",
    _ELEMENT
    + "@x = llvm.mlir.undef : !llvm.struct<($E)>\n@y = llvm.insertvalue @e, @x[0] : !llvm.struct<($E)>",
    _ROW + "@x = llvm.$add @r, @r : $R",
    _ROW + "@x = vector.shuffle @r, @r [0, 3] : $R, $R",
    _ROW + "@x, @y = vector.deinterleave @r : $R -> vector<$Hx$E>",
    _ROW + "@x = vector.reduction <add>, @r : $R into $E",
    "@x = vector.transpose $v, [1, 0] : $V to vector<$Tx$E>",
    "@x = builtin.unrealized_conversion_cast $v : $V to !llvm.ptr\n@y = llvm.load @x : !llvm.ptr -> i32",
    "@x = builtin.unrealized_conversion_cast $v : $V to !llvm.ptr\n@y = llvm.load volatile @x : !llvm.ptr -> i32",
    "@x = arith.$Badd $v, $v : $V",
    "@x = arith.select %flag, $v, $v : $V",
    "@x = scf.if %flag -> $V {\nscf.yield $v : $V\n} else {\nscf.yield $v : $V\n}",
    "@x = scf.execute_region -> $V {\n@y = arith.$Badd $v, $v : $V\nscf.yield @y : $V\n}",
    "scf.if %flag {\n" + _ELEMENT + "@x = llvm.$add @e, @e : $E\n}",
    "affine.for @i = 0 to 4 {\n" + _ELEMENT + "}",
    "@x = memref.alloca_scope -> $E {\n" + _ELEMENT + "memref.alloca_scope.return @e : $E\n}",
    "affine.if affine_set<() : (0 >= 0)>() {\n" + _ELEMENT + "}",
    "@t = tensor.empty() : tensor<$Sx$E>\n@z = arith.constant 0 : index\n"
    "@x = vector.transfer_write $v, @t[@z, @z] : $V, tensor<$Sx$E>\n"
    "@y = bufferization.materialize_in_destination @x in @t : (tensor<$Sx$E>, tensor<$Sx$E>) -> tensor<$Sx$E>",
    "@t = bufferization.alloc_tensor() : tensor<$Sx$E>\n@z = arith.constant 0 : index\n"
    "@x = vector.transfer_write $v, @t[@z, @z] : $V, tensor<$Sx$E>\n"
    "@y = bufferization.to_buffer @x : tensor<$Sx$E> to memref<$Sx$E>\n"
    "@c = bufferization.clone @y : memref<$Sx$E> to memref<$Sx$E>",
)
# These make @b of the buffer $b, whose type is $M, and whose tensor has the type $N.
_TO_TENSOR = "@t = bufferization.to_tensor $b restrict writable : $M to $N\n"
ON_BUFFERS = (
    _TO_TENSOR + "@b = bufferization.to_buffer @t : $N to $M",
    _TO_TENSOR
    + "@u = tensor.cast @t : $N to $N\n@b = bufferization.to_buffer @u read_only : $N to $M",
    _TO_TENSOR + "@c = bufferization.to_buffer @t : $N to memref<$P, 1>\n"
    "@u = bufferization.to_tensor @c : memref<$P, 1> to $N\n@b = bufferization.to_buffer @u : $N to $M",
    "@b = memref.assume_alignment $b, 64 : $M",
    "@b = bufferization.clone $b : $M to $M",
    "@b = memref.cast $b : $M to $M",
)


def _edit_tile(draw, line):
    value, type, shape, element = _TILE.search(line).groups()
    rows, columns = shape.split("x")
    kind = "f" in element
    slots = {
        "v": value, "V": type, "S": shape, "E": element, "R": f"vector<{columns}x{element}>",
        "H": int(columns) // 2, "T": f"{columns}x{rows}", "add": "fadd" if kind else "add",
        "Add": "FAdd" if kind else "IAdd", "Badd": "addf" if kind else "addi",
    }  # fmt: skip
    return f"{line}\n{draw.choice(ON_TILES)}", slots


def _edit_transfer(draw, line):
    buffer, type, plain = _TRANSFER.search(line).groups()
    slots = {"b": buffer, "M": type, "N": f"tensor<{plain}>", "P": plain}
    if "transfer_write" in line and draw.random() < 0.3:
        return f"scf.if %flag {{\n{line}\n}}", slots
    return f"{draw.choice(ON_BUFFERS)}\n{line.replace(f'{buffer}[', '@b[')}", slots


def edited_kernel(seed):
    draw = random.Random(seed)
    text = str(irkit.examples.load(draw.choice(NAMES)))
    lines = re.sub(r"(func\.func @\w+\()", r"\1%flag: i1, ", text).splitlines()
    sites = [(n, _edit_tile) for n, line in enumerate(lines) if _TILE.search(line)]
    sites += [(n, _edit_transfer) for n, line in enumerate(lines) if _TRANSFER.search(line)]
    for number, edit in dict(draw.sample(sites, draw.randint(1, 3))).items():
        new, slots = edit(draw, lines[number])
        new = re.sub(r"\$(B?[aA]dd|\w)", lambda slot, slots=slots: str(slots[slot[1]]), new)
        lines[number] = new.replace("@", f"%new{number}_")
    return "\n".join(lines) + "\n"
