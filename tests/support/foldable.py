"""Seeded random functions full of things that fold, and of things that only nearly do."""

import itertools
import math
import random

from tests.support.programs import Vector, listed

INTEGER_OPS = "addi subi muli andi ori xori shli shrui shrsi divsi divui ceildivsi ceildivui floordivsi remsi remui maxsi maxui minsi minui"
FLOAT_OPS = "addf subf mulf divf remf maximumf minimumf maxnumf minnumf"
FUNCTIONS = "absf ceil floor exp log sqrt tanh erf round roundeven trunc rsqrt"
WIDTHS = {"i1": 1, "i8": 8, "i32": 32, "index": 64, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}
SHAPES = ((4,), (2, 2), (1, 4), (4, 1), (2, 4), (4, 2), (2, 2, 2), (1, 2, 2), (2,))
_INFINITY = {"f16": "0x7C00", "bf16": "0xFF80", "f32": "0xFF800000", "f64": "0x7FF0000000000000"}


def program(seed):
    return _Generator(seed).text()


def text_of(type):
    return str(type) if type.shape else type.element


class _Generator:
    """A `Vector` without a shape stands for a scalar here."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.arguments, self.lines, self.values = [], [], []

    def pick(self, *options):
        return self.random.choice(options)

    def text(self):
        for _ in range(4):
            type = Vector(self.pick((), (), *SHAPES), self.pick(*WIDTHS))
            self.lines.append(f'"test.use"({self.value(type, 3)}) : ({text_of(type)}) -> ()')
        return "\n  ".join(
            [f"func.func @f({listed(self.arguments)}) {{", *self.lines, "return\n}\n"]
        )

    def emit(self, text):
        self.lines.append(f"%v{(number := next(self.numbers))} = {text}")
        return f"%v{number}"

    def number(self, element):
        if element == "i1":
            return self.pick("true", "false")
        if element in _INFINITY:
            return self.pick(
                "0.0", "-0.0", "1.0", "1.0", "-2.5", "0.1", "300.0", _INFINITY[element]
            )
        return self.pick(0, 0, 1, 1, -1, 2, 7, -128, 127)

    def leaf(self, type, kind=None):
        kind = kind or self.pick(
            "argument",
            "argument",
            "splat",
            "splat",
            "splat",
            "dense",
            "dense",
            "poison" if self.random.random() < 0.3 else "splat",
        )
        if kind == "argument":
            self.arguments.append(f"%a{len(self.arguments)}: {text_of(type)}")
            return f"%a{len(self.arguments) - 1}"
        if kind == "poison":
            return self.emit(f"ub.poison : {text_of(type)}")
        if not type.shape:
            return self.emit(
                f"arith.constant {self.number(type.element)}"
                + f" : {type.element}" * (type.element != "i1")
            )
        items = [
            self.number(type.element)
            for _ in range(math.prod(type.shape) if kind == "dense" else 1)
        ]
        for size in reversed(type.shape) if kind == "dense" else ():
            items = [f"[{listed(items[i : i + size])}]" for i in range(0, len(items), size)]
        return self.emit(f"arith.constant dense<{items[0]}> : {type}")

    def value(self, type, budget):
        known = [name for name, other in self.values if other == type]
        if known and self.random.random() < 0.25:
            return self.pick(*known[-3:])
        if budget <= 0 or self.random.random() < 0.1:
            name = self.leaf(type)
        else:
            make = self.pick(
                self.arithmetic,
                self.arithmetic,
                self.cast,
                self.choice,
                self.extract,
                *[self.rearranged] * 3 * bool(type.shape),
            )
            name = self.emit(
                make(type, lambda other: self.value(other, budget - self.pick(1, 1, 2)))
            )
        self.values.append((name, type))
        return name

    def arithmetic(self, type, value):
        if type.is_float and self.random.random() < 0.3:
            return f"{self.pick('arith.negf', 'math.' + self.pick(*FUNCTIONS.split()))} {value(type)} : {text_of(type)}"
        op = self.pick(*(FLOAT_OPS if type.is_float else INTEGER_OPS).split())
        if op.startswith(("sh", "floordiv")):
            # With one bad lane among good ones, mlir-opt folds or not by which comes last.
            return f"arith.{op} {value(type)}, {self.leaf(type, 'splat')} : {text_of(type)}"
        flags = self.pick("", "", " fastmath<fast>") if type.is_float else ""
        return f"arith.{op} {value(type)}, {value(type)}{flags} : {text_of(type)}"

    def cast(self, type, value):
        source = type.of(self.pick(*WIDTHS))
        old, new = WIDTHS[source.element], WIDTHS[type.element]
        if "index" in (source.element, type.element):
            op = (
                ""
                if source == type or source.is_float or type.is_float
                else self.pick("index_cast", "index_castui")
            )
        elif source.is_float != type.is_float:
            op = self.pick(*(("sitofp", "uitofp") if type.is_float else ("fptosi", "fptoui")))
        elif old == new:
            op = "bitcast"
        else:
            op = (
                ("truncf" if old > new else "extf")
                if type.is_float
                else "trunci"
                if old > new
                else self.pick("extsi", "extui")
            )
        return (
            f"arith.{op} {value(source)} : {text_of(source)} to {text_of(type)}"
            if op
            else self.arithmetic(type, value)
        )

    def choice(self, type, value):
        if type.element == "i1":
            compared = type.of(self.pick(*WIDTHS))
            op = (
                f"cmpf {self.pick('oeq', 'ult', 'oge', 'uno')}"
                if compared.is_float
                else f"cmpi {self.pick('eq', 'ne', 'slt', 'uge')}"
            )
            return f"arith.{op}, {value(compared)}, {value(compared)} : {text_of(compared)}"
        condition = Vector(self.pick((), type.shape), "i1")
        types = f"{condition}, {type}" if condition.shape else text_of(type)
        return f"arith.select {value(condition)}, {value(type)}, {value(type)} : {types}"

    def position(self, shape):
        indices = [self.random.randrange(size) for size in shape]
        return listed(
            [
                self.emit(f"arith.constant {i} : index") if self.random.random() < 0.2 else i
                for i in indices
            ]
        )

    def extract(self, type, value):
        outer = self.pick((2,), (2,), (1,), (2, 2))
        whole = type.shaped(*outer, *type.shape)
        return (
            f"vector.extract {value(whole)}[{self.position(outer)}] : {text_of(type)} from {whole}"
        )

    def rearranged(self, type, value):
        shape, rank = type.shape, len(type.shape)
        kind = self.pick(
            "broadcast",
            "broadcast",
            "transpose",
            "shape_cast",
            "insert",
            "slice",
            "patch",
            "elements",
            "shuffle",
        )
        if kind == "broadcast":
            source = type.shaped(
                *(self.pick(1, size, size) for size in shape[self.random.randint(0, rank) :])
            )
            return f"vector.broadcast {value(source)} : {text_of(source)} to {type}"
        if kind == "transpose":
            order = self.random.sample(range(rank), rank)
            source = type.shaped(*(shape[order.index(dim)] for dim in range(rank)))
            return f"vector.transpose {value(source)}, [{listed(order)}] : {source} to {type}"
        if kind == "insert":
            depth = self.random.randint(1, rank)
            part = type.shaped(*shape[depth:])
            # Not poison: mlir-opt folds that to whatever it finds in memory.
            inserted = self.leaf(part, self.pick("argument", "splat", "dense"))
            return f"vector.insert {inserted}, {value(type)}[{self.position(shape[:depth])}] : {text_of(part)} into {type}"
        if kind == "slice":
            source = type.shaped(shape[0] + self.pick(0, 2), *shape[1:])
            attrs = f"offsets = [{self.random.randint(0, source.shape[0] - shape[0])}], sizes = [{shape[0]}], strides = [1]"
            return f"vector.extract_strided_slice {value(source)} {{{attrs}}} : {source} to {type}"
        if kind == "patch":
            part = type.shaped(self.random.randint(1, shape[0]), *shape[1:])
            attrs = f"offsets = [{listed([0] * rank)}], strides = [{listed([1] * rank)}]"
            return f"vector.insert_strided_slice {value(part)}, {value(type)} {{{attrs}}} : {part} into {type}"
        if kind == "shuffle":
            mask = self.pick(
                range(shape[0]), [self.random.randrange(2 * shape[0]) for _ in range(shape[0])]
            )
            return f"vector.shuffle {value(type)}, {value(type)} [{listed(mask)}] : {type}, {type}"
        if kind == "elements" and math.prod(shape) <= 4:
            return f"vector.from_elements {listed([value(type.shaped()) for _ in range(math.prod(shape))])} : {type}"
        source = type.shaped(*self.pick((math.prod(shape),), (1, *shape), shape[::-1], shape))
        return f"vector.shape_cast {value(source)} : {source} to {type}"
