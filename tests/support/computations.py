"""Seeded random vector programs without inputs, which both mlir-runner and irkit can run.

Each is defined for all its values, and returns them as flat vectors of i64 bit patterns. Sums are
of small integers, so their order does not matter.
"""

import math
import random

from tests.support.programs import Vector, listed

ELEMENTS = ("f16", "f32", "f64", "bf16", "i8", "i16", "i32", "i64")
FLOAT_OPS = "addf subf mulf divf maximumf minimumf"
INTEGER_OPS = "addi subi muli andi ori xori maxsi minsi maxui minui"
DIVISIONS = "divsi divui remsi remui floordivsi ceildivsi ceildivui shli shrsi shrui"
FLOAT_KINDS, INTEGER_KINDS = "add maximumf minimumf", "add mul and or xor maxsi minsi maxui minui"


def width(element):
    return int(element.lstrip("bfi"))


class _Writer:
    def __init__(self, seed):
        self.random, self.lines, self.numbers = random.Random(seed), [], iter(range(10**6))

    def pick(self, options):
        return self.random.choice(options.split() if isinstance(options, str) else options)

    def op(self, text):
        self.lines.append(f"{(name := f'%v{next(self.numbers)}')} = {text}")
        return name

    def index(self, number):
        return self.op(f"arith.constant {number} : index")

    def constant(self, type, draw):
        items = [str(draw()) for _ in range(math.prod(type.shape))]
        for size in reversed(type.shape):
            items = [f"[{listed(items[i : i + size])}]" for i in range(0, len(items), size)]
        return self.op(f"arith.constant dense<{items[0]}> : {type}")

    def small(self, type, low=-3, high=3):
        kind = float if type.is_float else int
        return self.constant(type, lambda: kind(self.random.randint(low, high)))

    def leaf(self, type):
        if type.is_float:
            return self.constant(type, lambda: f"{self.random.uniform(-9, 9):.4f}")
        half = 2 ** (width(type.element) - 1)
        return self.constant(type, lambda: self.random.randrange(1 - half, half))

    def mask(self, shape):
        type = Vector(shape, "i1")
        if self.random.random() < 0.5:
            return self.constant(type, lambda: self.pick("true false"))
        bounds = [self.index(self.random.randint(-1, size + 1)) for size in shape]
        return self.op(f"vector.create_mask {listed(bounds)} : {type}")

    def value(self, type, depth):
        if not depth:
            return self.leaf(type)
        makers = [self.binary, self.unary, self.cast, self.select, self.rearranged, self.inserted]
        makers += [self.product, self.reduced, self.read, self.written, self.loop, self.gathered]
        return self.pick(makers)(type, depth - 1)

    def binary(self, type, depth):
        left = self.value(type, depth)
        if type.is_float or self.random.random() < 0.5:
            name = self.pick(FLOAT_OPS if type.is_float else INTEGER_OPS)
            return self.op(f"arith.{name} {left}, {self.value(type, depth)} : {type}")
        name = self.pick(DIVISIONS)
        right = self.constant(type, lambda: self.pick((2, 3, 7, 5 if "sh" in name else -5)))
        return self.op(f"arith.{name} {left}, {right} : {type}")

    def unary(self, type, depth):
        names = "absf ceil floor sqrt" if type.is_float else "absi ctlz cttz ctpop"
        flat = type.shaped(math.prod(type.shape))  # some have no lowering in two dimensions
        value = self.op(f"vector.shape_cast {self.value(type, depth)} : {type} to {flat}")
        value = self.op(f"math.{self.pick(names)} {value} : {flat}")
        return self.op(f"vector.shape_cast {value} : {flat} to {type}")

    def cast(self, type, depth):
        # A processor without bf16 goes through f32, and so rounds twice.
        others = [
            e for e in ELEMENTS if "bf16" not in (e, type.element) or "f32" in (e, type.element)
        ]
        source = type.of(self.pick([e for e in others if e != type.element]))
        wider = width(type.element) > width(source.element)
        if source.is_float and not type.is_float:
            name, value = "fptosi", self.leaf(source)
        elif type.is_float and not source.is_float:
            name, value = self.pick("sitofp uitofp"), self.value(source, depth)
        else:
            names = ("truncf", "extf") if type.is_float else ("trunci", "extsi extui")
            name, value = self.pick(names[wider]), self.value(source, depth)
        return self.op(f"arith.{name} {value} : {source} to {type}")

    def select(self, type, depth):
        left, right = self.value(type, depth), self.value(type, depth)
        test = f"cmpf {self.pick('oeq olt oge one ord ueq ugt ule une uno')}"
        test = test if type.is_float else f"cmpi {self.pick('eq ne slt sge ult ugt ule')}"
        mask = self.op(f"arith.{test}, {left}, {right} : {type}")
        return self.op(f"arith.select {mask}, {self.leaf(type)}, {right} : {type.of('i1')}, {type}")

    def rearranged(self, type, depth):
        rows, columns = type.shape
        large, half = type.shaped(rows + 2, columns + 3), type.shaped(rows, columns // 2)
        window = f"offsets = [{self.pick('0 2')}, {self.pick('1 3')}], sizes = [{rows}, {columns}], strides = [1, 1]"  # fmt: skip
        picks = [self.random.randrange(2 * rows) for _ in range(rows)]
        options = [
            lambda: f"transpose {self.value(type.flipped, depth)}, [1, 0] : {type.flipped} to {type}",
            lambda: f"shape_cast {self.value(type.flipped, depth)} : {type.flipped} to {type}",
            lambda: f"broadcast {self.leaf(type.shaped(rows, 1))} : {type.shaped(rows, 1)} to {type}",
            lambda: f"extract_strided_slice {self.leaf(large)} {{{window}}} : {large} to {type}",
            lambda: f"shuffle {self.value(type, depth)}, {self.leaf(type)} {picks} : {type}, {type}",
            lambda: f"interleave {self.leaf(half)}, {self.leaf(half)} : {half} -> {type}",
        ]  # fmt: skip
        if type.element in ("i16", "i32"):
            narrow = Vector((rows, columns * width(type.element) // 8), "i8")
            options.append(lambda: f"bitcast {self.leaf(narrow)} : {narrow} to {type}")
        return self.op(f"vector.{self.pick(options)()}")

    def inserted(self, type, depth):
        whole, row, piece = self.value(type, depth), type.shaped(type.shape[1]), type.shaped(1, 2)
        # mlir-opt can crash when it folds an insert into the inserts that a read becomes.
        whole = self.op(f"arith.{'addf' if type.is_float else 'addi'} {whole}, {whole} : {type}")
        if self.random.random() < 0.5:
            window = f"{{offsets = [1, {type.shape[1] - 2}], strides = [1, 1]}}"
            return self.op(f"vector.insert_strided_slice {self.leaf(piece)}, {whole} {window} : {piece} into {type}")  # fmt: skip
        part = self.op(f"vector.extract {self.value(type, depth)}[1] : {row} from {type}")
        return self.op(f"vector.insert {part}, {whole}[0] : {row} into {type}")

    def masked(self, text, shape, result):
        if self.random.random() < 0.6:
            return self.op(text)
        return self.op(f"vector.mask {self.mask(shape)} {{ {text} }} : {Vector(shape, 'i1')} -> {result}")  # fmt: skip

    def product(self, type, depth):
        acc = self.small(type)
        if self.random.random() < 0.4:
            sides = [type.shaped(size) for size in type.shape]
            kind = self.pick(FLOAT_KINDS if type.is_float else INTEGER_KINDS)
            text = f"vector.outerproduct {listed(map(self.small, sides))}, {acc} {{kind = #vector.kind<{kind}>}} : {listed(sides)}"  # fmt: skip
            return self.masked(text, type.shape, type)
        layout = [self.pick("mk km"), self.pick("kn nk"), self.pick("mn nm")]
        sizes = dict(zip(layout[2], type.shape, strict=True), k=3)
        sides = [type.shaped(*(sizes[dim] for dim in dims)) for dims in layout[:2]]
        factors = listed(map(self.small if type.is_float else self.leaf, sides))
        maps = listed(f"affine_map<(m, n, k) -> ({listed(dims)})>" for dims in layout)
        trait = f'{{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}}'  # fmt: skip
        return self.op(f"vector.contract {trait} {factors}, {acc} : {listed(sides)} into {type}")

    def reduced(self, type, depth):
        row, kind = type.shaped(5), self.pick(FLOAT_KINDS if type.is_float else INTEGER_KINDS)
        source = (self.small if type.is_float else self.leaf)(row)
        acc = self.op(f"arith.constant {'2.0' if type.is_float else 2} : {type.element}")
        text = f"vector.reduction <{kind}>, {source}, {acc} : {row} into {type.element}"
        total = self.masked(text, row.shape, type.element) if kind == "add" else self.op(text)
        return self.op(f"vector.broadcast {total} : {type.element} to {type}")

    def memory(self, element):
        """A 7x6 view into a full 8x8 buffer, and that buffer."""
        whole, type, zero = Vector((8, 8), element), f"memref<8x8x{element}>", self.index(0)
        buffer, data = self.op(f"memref.alloca() : {type}"), self.leaf(whole)
        self.lines.append(f"vector.transfer_write {data}, {buffer}[{zero}, {zero}] : {whole}, {type}")  # fmt: skip
        cut = f"memref<7x6x{element}, strided<[8, 1], offset: 10>>"
        view = self.op(f"memref.subview {buffer}[1, 2] [7, 6] [1, 1] : {type} to {cut}")
        return view, cut, buffer, type

    def transfer(self, type, view, maps):
        results = self.pick(maps)
        start = listed(self.index(self.random.randrange(6)) for _ in range(2))
        in_memory = type.shape[::-1] if results == "j, i" else type.shape
        mask = f", {self.mask(in_memory)}" if "0" not in results and self.pick((0, 1)) else ""
        flags = listed("true" if result == "0" else "false" for result in results.split(", "))
        attrs = f"{{in_bounds = [{flags}], permutation_map = affine_map<(i, j) -> ({results})>}}"
        return f"{view}[{start}]", f"{mask} {attrs}"

    def padding(self, type):
        return self.op(f"arith.constant {'42.0' if type.is_float else 42} : {type.element}")

    def read(self, type, depth):
        view, cut, _, _ = self.memory(type.element)
        place, rest = self.transfer(type, view, ["i, j", "j, i", "0, j", "i, 0"])
        return self.op(f"vector.transfer_read {place}, {self.padding(type)}{rest} : {cut}, {type}")

    def written(self, type, depth):
        value, (view, cut, buffer, whole) = self.value(type, depth), self.memory(type.element)
        place, rest = self.transfer(type, view, ["i, j", "j, i"])
        self.lines.append(f"vector.transfer_write {value}, {place}{rest} : {type}, {cut}")
        at = f"{buffer}[{self.index(4)}, {self.index(4)}]"
        return self.op(f"vector.transfer_read {at}, {self.padding(type)} : {whole}, {type}")

    def gathered(self, type, depth):
        _, _, buffer, whole = self.memory(type.element)
        row, offsets = type.shaped(type.shape[1]), Vector(type.shape[1:], "i32")
        place = f"{buffer}[{self.index(2)}, {self.index(1)}]"
        name = self.pick("gather maskedload expandload")
        if name == "gather":
            place, whole = f"{place} [{self.small(offsets, 0, 30)}]", f"{whole}, {offsets}"
        operands = f"{place}, {self.mask(row.shape)}, {self.leaf(row)}"
        value = self.op(f"vector.{name} {operands} : {whole}, {row.of('i1')}, {row} into {row}")
        return self.op(f"vector.broadcast {value} : {row} to {type}")

    def loop(self, type, depth):
        first, n = self.value(type, depth), next(self.numbers)
        bounds = (
            f"{self.index(-2)} to {self.index(self.random.randint(-3, 6))} step {self.index(3)}"
        )
        result = self.op(f"scf.for %i{n} = {bounds} iter_args(%a{n} = {first}) -> ({type}) {{")
        mixed = self.op(f"affine.apply affine_map<(i) -> (i mod 4 + i floordiv 3 * 5 - i ceildiv 4)>(%i{n})")  # fmt: skip
        number = self.op(f"arith.index_cast {mixed} : index to {'i32' if type.is_float else type.element}")  # fmt: skip
        if type.is_float:
            number = self.op(f"arith.sitofp {number} : i32 to {type.element}")
        term = self.op(f"vector.broadcast {number} : {type.element} to {type}")
        rest = self.op(f"arith.{'subf' if type.is_float else 'subi'} {term}, %a{n} : {type}")
        self.lines += [f"scf.yield {rest} : {type}", "}"]
        return result

    def bits(self, value, type):
        flat = type.shaped(math.prod(type.shape))
        value = self.op(f"vector.shape_cast {value} : {type} to {flat}")
        whole = flat.of(f"i{width(type.element)}")
        if type.is_float:  # NaNs differ from one processor to the next
            nan = self.op(f"arith.cmpf uno, {value}, {value} : {flat}")
            value = self.op(f"arith.bitcast {value} : {flat} to {whole}")
            ones = self.op(f"arith.constant dense<-1> : {whole}")
            value = self.op(f"arith.select {nan}, {ones}, {value} : {flat.of('i1')}, {whole}")
        if whole.element != "i64":
            value = self.op(f"arith.extsi {value} : {whole} to {flat.of('i64')}")
        return value, flat.of("i64")


def function(seed):
    """The text of `@f<seed>`, and the type of its result."""
    writer = _Writer(seed)
    type = Vector((writer.pick((2, 4)), writer.pick((2, 4))), writer.pick(ELEMENTS))
    value, result = writer.bits(writer.value(type, 3), type)
    body = "\n  ".join([*writer.lines, f"return {value} : {result}"])
    return f"func.func @f{seed}() -> {result} {{\n  {body}\n}}\n", result
