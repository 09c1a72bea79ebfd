"""Seeded random linalg programs without inputs, which both mlir-runner and irkit can run.

Each returns one tensor as a flat vector of i64 bit patterns. Floats use all their bits, so the
order of a sum matters, and the two must agree in that too.
"""

import math
import random

from irkit.dialects.linalg.named import NESTS

WIDER = {"f16": "f32", "f32": "f64", "f64": "f64", "i8": "i32", "i32": "i64", "i64": "i64"}
PRODUCTS = [name for name in NESTS if "transpose" not in name and "unsigned" not in name]


def listed(items):
    return ", ".join(map(str, items))


def tensor(shape, element):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def affine(loops, results):
    return f"affine_map<({listed(loops)}) -> ({listed(results)})>"


class _Writer:
    def __init__(self, seed):
        self.random, self.lines, self.numbers = random.Random(seed), [], iter(range(10**6))

    def pick(self, options):
        return self.random.choice(options.split() if isinstance(options, str) else options)

    def size(self):
        return self.random.randint(1, 4)

    def name(self):
        return f"%v{next(self.numbers)}"

    def op(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def number(self, element):
        if element[0] == "f":
            return f"{self.random.uniform(-3, 3):.5f}"
        return str(self.random.randint(-120, 120))

    def scalar(self, element):
        return self.op(f"arith.constant {self.number(element)} : {element}")

    def leaf(self, shape, element):
        items = [self.number(element) for _ in range(math.prod(shape))]
        for size in reversed(shape):
            items = [f"[{listed(items[i : i + size])}]" for i in range(0, len(items), size)]
        return self.op(f"arith.constant dense<{items[0]}> : {tensor(shape, element)}")

    def value(self, shape, element, depth):
        if not depth or not shape:
            return self.leaf(shape, element)
        makers = "product product contract elementwise fill copy transpose broadcast reduce generic"
        return getattr(self, self.pick(f"{makers} pad forall"))(shape, element, depth - 1)

    def operand(self, shape, element, depth):
        return self.value(shape, element, depth), tensor(shape, element)

    def structured(self, head, inputs, output, tail=None):
        ins = f"ins({listed(v for v, _ in inputs)} : {listed(t for _, t in inputs)})"
        tail = f"-> {output[1]}" if tail is None else tail
        return self.op(f"linalg.{head} {ins} outs({output[0]} : {output[1]}) {tail}")

    def empty(self, shape, element):
        return self.op(f"tensor.empty() : {tensor(shape, element)}"), tensor(shape, element)

    def narrower(self, element):
        return self.pick([element, *(each for each in WIDER if WIDER[each] == element)])

    def product(self, shape, element, depth):
        """A named matmul, convolution or pooling whose output has this rank."""
        fitting = [
            n for n in PRODUCTS if len(NESTS[n].accesses.split(",")[-1].split()) == len(shape)
        ]
        name = self.pick([n for n in fitting if element[0] == "i" or NESTS[n].body != "quantized"])
        *inputs, output = (each.split() for each in NESTS[name].accesses.split(","))
        sizes = {loop: self.size() for loop in NESTS[name].loops} | dict(
            zip(output, shape, strict=True)
        )
        windows = [index for index in inputs[0] if len(index) == 2]
        has_steps = windows and len(name) > len("conv_2d")
        steps = {
            w: (self.pick([1, 2]), self.pick([1, 2])) if has_steps else (1, 1) for w in windows
        }
        for window, (stride, dilation) in steps.items():
            sizes[window] = (sizes[window[0]] - 1) * stride + (sizes[window[1]] - 1) * dilation + 1
        source = self.narrower(element)
        operands = [
            self.operand([sizes[i] for i in each], source, depth * (len(each) < 4))
            if each
            else (self.scalar("i32"), "i32")
            for each in inputs
        ]
        if has_steps:
            strides, dilations = map(list, zip(*steps.values(), strict=True))
            type = f"tensor<{len(windows)}xi64>"
            name += (
                f" {{strides = dense<{strides}> : {type}, dilations = dense<{dilations}> : {type}}}"
            )
        return self.structured(name, operands, self.operand(shape, element, depth))

    def contract(self, shape, element, depth):
        sizes = {f"d{n}": size for n, size in enumerate(shape)}
        out, sides = list(sizes), [["k"], ["k"]]
        for number, loop in enumerate(out):
            for side in [[number]] if len(shape) == 2 else [self.pick([[0], [1], [0, 1]])]:
                for each in side:
                    sides[each].append(loop)
        sizes["k"], source = self.size(), self.narrower(element)
        sides = [self.random.sample(side, len(side)) for side in sides]
        maps = listed(affine(sizes, each) for each in (*sides, out))
        name = self.pick("contract matmul") if len(shape) == 2 else "contract"
        cast = (
            " {cast = #linalg.type_fn<cast_unsigned>}"
            if element[0] == "i" and self.size() < 2
            else ""
        )
        operands = [self.operand([sizes[i] for i in side], source, depth) for side in sides]
        head = f"{name} indexing_maps = [{maps}]{cast}"
        return self.structured(head, operands, self.operand(shape, element, depth))

    def elementwise(self, shape, element, depth):
        name = self.pick(
            "add sub mul max min" + (" abs ceil floor negf square" if element[0] == "f" else "")
        )
        arity = 2 if name in ("add", "sub", "mul", "max", "min") else 1
        operands = [self.operand(shape, element, depth) for _ in range(arity)]
        if self.size() < 3:
            name = f"elementwise kind=#linalg.elementwise_kind<{name}{'_signed' * (name in ('max', 'min'))}>"
        return self.structured(name, operands, self.empty(shape, element))

    def fill(self, shape, element, depth):
        return self.structured(
            "fill", [(self.scalar(element), element)], self.empty(shape, element)
        )

    def copy(self, shape, element, depth):
        source = self.pick(
            list(WIDER)
            if element in ("f32", "f64")
            else "i8 i32 i64"
            if element[0] == "i"
            else "f16 f32 i8"
        )
        source = "f32" if (source, element) == ("f64", "f32") and depth else source
        return self.structured(
            "copy", [self.operand(shape, source, depth)], self.empty(shape, element)
        )

    def transpose(self, shape, element, depth):
        order = self.random.sample(range(len(shape)), len(shape))
        source = self.operand(
            [shape[order.index(dim)] for dim in range(len(shape))], element, depth
        )
        return self.structured(
            "transpose", [source], self.empty(shape, element), f"permutation = {order}"
        )

    def broadcast(self, shape, element, depth):
        added = sorted(self.random.sample(range(len(shape)), self.random.randint(1, len(shape))))
        source = self.operand(
            [n for dim, n in enumerate(shape) if dim not in added], element, depth
        )
        return self.structured(
            "broadcast", [source], self.empty(shape, element), f"dimensions = {added}"
        )

    def reduce(self, shape, element, depth):
        dim = self.random.randint(0, len(shape))
        kind = self.pick(
            "addf subf maximumf" if element[0] == "f" else "addi subi muli maxsi minui xori"
        )
        source = self.operand(
            [*shape[:dim], self.size(), *shape[dim:]], element, depth * (len(shape) < 4)
        )
        output = self.operand(shape, element, depth)
        return self.structured(
            f"reduce {{ arith.{kind} }}", [source], output, f"dimensions = [{dim}]"
        )

    def generic(self, shape, element, depth):
        """With a reversed or a strided input, its indices, and a comparison."""
        loops, extent = [f"d{n}" for n in range(len(shape))], self.size()
        index, length = self.pick(
            [
                (f"{shape[0] - 1} - d0", shape[0]),
                ("d0 * 2 + k", 2 * shape[0] + extent),
                ("d0 floordiv 2", shape[0]),
            ]
        )
        inputs = [
            self.operand([length], element, depth),
            self.operand([extent, shape[-1]], element, depth),
        ]
        maps = listed(affine([*loops, "k"], each) for each in ([index], ["k", loops[-1]], loops))
        kinds = listed([*['"parallel"'] * len(shape), '"reduction"'])
        a, b, old, i, n, x, p, q, r, s = (self.name() for _ in range(10))
        is_float = element[0] == "f"
        body = f"""{{ ^bb0({a}: {element}, {b}: {element}, {old}: {element}):
          {i} = linalg.index {self.random.randint(0, len(shape))} : index
          {n} = arith.index_cast {i} : index to {"i32" if is_float else element}
          {x} = {f"arith.sitofp {n} : i32 to {element}" if is_float else f"arith.xori {n}, {b} : {element}"}
          {p} = arith.{"cmpf olt" if is_float else "cmpi slt"}, {a}, {b} : {element}
          {q} = arith.select {p}, {a}, {x} : {element}
          {r} = arith.{"mulf" if is_float else "muli"} {q}, {self.scalar(element)} : {element}
          {s} = arith.{self.pick("addf subf" if is_float else "addi subi")} {r}, {old} : {element}
          linalg.yield {s} : {element}
        }} -> {tensor(shape, element)}"""
        head = f"generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
        return self.structured(head, inputs, self.operand(shape, element, depth), body)

    def pad(self, shape, element, depth):
        inner = [self.random.randint(1, size) for size in shape]
        low = [self.random.randint(0, size - part) for size, part in zip(shape, inner, strict=True)]
        high = [size - part - start for size, part, start in zip(shape, inner, low, strict=True)]
        (source, type), padding = self.operand(inner, element, depth), self.scalar(element)
        indices = listed(f"{self.name()}: index" for _ in shape)
        body = f"{{ ^bb0({indices}): tensor.yield {padding} : {element} }}"
        return self.op(
            f"tensor.pad {source} low{low} high{high} {body} : {type} to {tensor(shape, element)}"
        )

    def forall(self, shape, element, depth):
        """Adds to each row of a tensor, but perhaps the last."""
        (source, type), (init, _) = (self.operand(shape, element, depth) for _ in range(2))
        row, i, out, result = (
            tensor([1, *shape[1:]], element),
            self.name(),
            self.name(),
            self.name(),
        )
        window = f"[{listed([i, *[0] * len(shape[1:])])}] {[1, *shape[1:]]} {[1] * len(shape)}"
        trips = max(shape[0] - self.pick([0, 1]), 1)
        self.lines.append(
            f"{result} = scf.forall ({i}) in ({trips}) shared_outs({out} = {init}) -> {type} {{"
        )
        parts = [
            (self.op(f"tensor.extract_slice {v}{window} : {type} to {row}"), row)
            for v in (source, out)
        ]
        total = self.structured("add", parts, parts[1])
        insert = f"tensor.parallel_insert_slice {total} into {out}{window} : {row} into {type}"
        self.lines.append(f"scf.forall.in_parallel {{ {insert} }}\n}}")
        return result


def function(seed):
    """The text of `@f<seed>`, and the type of its result."""
    writer = _Writer(seed)
    shape, element = (
        [writer.size() for _ in range(writer.pick([1, 2, 2, 3, 4]))],
        writer.pick(list(WIDER)),
    )
    value, size = writer.value(shape, element, 3), math.prod(shape)
    flat, bits = tensor([size], element), f"vector<{size}xi{element[1:]}>"
    if shape[1:]:
        groups = [list(range(len(shape)))]
        value = writer.op(
            f"tensor.collapse_shape {value} {groups} : {tensor(shape, element)} into {flat}"
        )
    zero, vector = writer.op("arith.constant 0 : index"), f"vector<{size}x{element}>"
    value = writer.op(
        f"vector.transfer_read {value}[{zero}], {writer.scalar(element)} : {flat}, {vector}"
    )
    if element[0] == "f":
        nan = writer.op(f"arith.cmpf uno, {value}, {value} : {vector}")  # its bits are open
        one = writer.op(f"arith.constant dense<1.0> : {vector}")
        value = writer.op(f"arith.select {nan}, {one}, {value} : vector<{size}xi1>, {vector}")
        value = writer.op(f"arith.bitcast {value} : {vector} to {bits}")
    type = f"vector<{size}xi64>"
    value = value if bits == type else writer.op(f"arith.extsi {value} : {bits} to {type}")
    body = "\n".join(writer.lines)
    return f"func.func @f{seed}() -> {type} {{\n{body}\nreturn {value} : {type}\n}}\n", type
