"""Reads types and attributes. Each distinct text is parsed once."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lark import Token

from irkit.diagnostics import limits
from irkit.diagnostics.strings import unescaped
from irkit.ir import attributes as attrs
from irkit.ir import types
from irkit.ir.affine import AffineMap, Dim, Expr, Symbol
from irkit.ir.base import Attribute, Type
from irkit.ir.floats import WIDTHS
from irkit.ir.registry import load_dialect
from irkit.syntax import numbers
from irkit.syntax.affine_terms import TermBuilder, bound
from irkit.syntax.brackets import STRING, TextError, opener_pattern, too_deep
from irkit.syntax.grammar import Grammar, error_at

_MASKED = opener_pattern(
    "#!acdlost",
    r"[#!][\w$.-]+<|\bloc\s*\("
    r"|(?:dense|dense_resource|opaque|sparse|affine_set|complex|tuple|distinct\[\d+\])\s*<",
)
_GRAMMAR = Grammar([Path(__file__).with_suffix(".lark")], _MASKED, "whole_type", "whole_attribute")
_INTEGER = re.compile(r"([su]?)i([0-9]{1,9})")
_SHAPED = {"memref": types.MemRefType, "tensor": types.TensorType, "vector": types.VectorType}
_PLAIN_TYPE = re.compile(r"(memref|tensor|vector)<((?:[1-9]\d{0,8}x)+)([a-z]+\d*)>", re.ASCII)
_ALIAS_USE = re.compile(rf"{STRING}|([#!][\w$-]++)(?![.<])")
_SPACE = re.compile(rf"({STRING})|\s+")
_BRACKET = re.compile(rf"{STRING}|->|[<\[{{(>\]}})]")

# For a dialect's type: its name, and how to read what is between its angle brackets.
TYPE_READERS: dict[str, Callable[[str, Callable[[str], Type]], Type | None]] = {}


class _Alias(NamedTuple):
    value: Attribute
    size: int
    depth: int


class Literals:
    """The aliases in force, and the types and attributes read under them."""

    def __init__(self) -> None:
        self.aliases: dict[str, _Alias] = {}
        self._types: dict[str, Type] = {}
        self._attributes: dict[str, Attribute] = {}

    def type(self, text: str, offset: int = 0) -> Type:
        if text not in self._types:
            type = _plain_type(text) or self._parse("whole_type", text, offset, "this type")
            self._types[text] = type
        return self._types[text]

    def attribute(self, text: str, offset: int = 0) -> Attribute:
        if text not in self._attributes:
            self._attributes[text] = self._parse("whole_attribute", text, offset, "this attribute")
        return self._attributes[text]

    def define(self, name: str, text: str, offset: int) -> None:
        # Aliases of aliases can stand for a text far larger and deeper than the file.
        used = [self.aliases[use] for use in _ALIAS_USE.findall(text) if use in self.aliases]
        size = len(text) + sum(alias.size for alias in used)
        depth = _depth(text) + max((alias.depth for alias in used), default=0)
        if text.lstrip().startswith("loc"):
            size = depth = 0  # never expanded
        if size > limits.MODULE_BYTES:
            raise TextError(f"{name} expands past the size limit for a module", offset)
        if depth > limits.NESTING:
            raise too_deep(offset)
        value = self.type(text, offset) if name[0] == "!" else self.attribute(text, offset)
        if name in self.aliases:
            self._types.clear()
            self._attributes.clear()
        self.aliases[name] = _Alias(value, size, depth)

    def _parse(self, rule: str, text: str, offset: int, subject: str) -> Any:
        try:
            return _GRAMMAR.read(rule, _LiteralBuilder(text, self), subject)
        except TextError as error:
            error.offset += offset
            raise


def _plain_type(text: str) -> Type | None:
    """Most distinct types of a dump are these, and only their sizes differ."""
    plain = _PLAIN_TYPE.fullmatch(text)
    if not (plain and (element := _scalar(plain[3]))):
        return None
    shape = tuple(map(int, plain[2].split("x")[:-1]))
    type: Type = _SHAPED[plain[1]](shape, element)
    return type


@lru_cache(maxsize=256)
def _scalar(name: str) -> Type | None:
    if name == "index":
        return types.INDEX
    if name in WIDTHS:
        return types.FloatType(name)
    integer = _INTEGER.fullmatch(name)
    if not integer or int(integer[2]) > limits.INTEGER_BITS:
        return None
    sign: Any = integer[1]
    return types.IntegerType(int(integer[2]), sign)


def _depth(text: str) -> int:
    deepest = depth = 0
    for token in _BRACKET.findall(text):
        depth += (token in ("<", "[", "{", "(")) - (token in (">", "]", "}", ")"))
        deepest = max(deepest, depth)
    return deepest


def _start(token: Token) -> int:
    return token.start_pos or 0


def _sizes(dims: Token | None) -> list[str]:
    sizes = "".join((dims or "").split()).split("x")[:-1]
    if dims and any((len(size), size) > (19, str(2**63 - 1)) for size in sizes):
        raise error_at(dims, "this size is too large")
    return sizes


def _shape(dims: Token | None) -> types.Sizes | None:
    sizes = _sizes(dims)
    if sizes == ["*"]:
        return None
    if dims and not all(size == "?" or size.isdigit() for size in sizes):
        raise error_at(dims, "each size of a memref or tensor is a number or `?`")
    return tuple(None if size == "?" else int(size) for size in sizes)


def _spread(method: Callable[..., Any]) -> Callable[[Any, list[Any]], Any]:
    """The method takes each child as an argument."""
    return lambda builder, children: method(builder, *children)


class _LiteralBuilder(TermBuilder):
    def __init__(self, text: str, literals: Literals) -> None:
        super().__init__(text)
        self._literals = literals

    def whole_type(self, children: list[Any]) -> Any:
        return children[0]

    whole_attribute = whole_type

    def type_list(self, children: list[Any]) -> tuple[Any, ...]:
        return tuple(children)

    names = sizes = type_list

    def INT(self, text: str, offset: int) -> int:
        return numbers.integer(text, offset)

    def PLAIN_TYPE(self, text: str, offset: int) -> Type:
        if text == self.text:  # with a space it is read token by token, which finds any fault
            text, offset = text.replace("<", " <"), offset - 1
        return self._literals.type(text, offset)

    @_spread
    def scalar(self, name: Token) -> Type:
        if type := _scalar(str(name)):
            return type
        if _INTEGER.fullmatch(name):
            raise error_at(name, f"{name} is over the limit of {limits.INTEGER_BITS} bits")
        raise error_at(name, f"`{name}` is not a type")

    @_spread
    def vector(self, dims: Token | None, element: Type) -> Type:
        sizes = _sizes(dims)
        if dims and not all(size.strip("[]0").isdigit() for size in sizes):
            raise error_at(dims, "each size of a vector is a number above 0")
        if not isinstance(element, types.ScalarType | types.OpaqueType):
            raise TextError(f"a vector cannot hold {element}", 0, len(self.text))
        shape = tuple((int(size.strip("[]")), size[0] == "[") for size in sizes)
        return types.VectorType.of_dims(shape, element)

    @_spread
    def tensor(self, dims: Token | None, element: Type, encoding: Attribute | None) -> Type:
        return types.TensorType(_shape(dims), element, encoding)

    @_spread
    def memref(
        self, keyword: Token, dims: Token | None, element: Type, layout: Any, space: Any
    ) -> Type:
        shape = _shape(dims)
        if space is None and not isinstance(layout, types.StridedLayout | AffineMap):
            layout, space = None, layout
        if isinstance(layout, types.StridedLayout | AffineMap):
            rank = layout.dims if isinstance(layout, AffineMap) else len(layout.strides)
            if shape is None or rank != len(shape):
                raise error_at(keyword, f"the layout {layout} does not have this memref's rank")
            if layout == AffineMap.minor_identity(rank, rank):
                layout = None
        default_space = isinstance(space, attrs.Number) and not space.bits
        return types.MemRefType(shape, element, layout, None if default_space else space)

    @_spread
    def function_type(self, inputs: tuple[Type, ...], results: Any) -> Type:
        return types.FunctionType(inputs, results if isinstance(results, tuple) else (results,))

    @_spread
    def named_type(self, token: Token) -> Any:
        if alias := self._alias(token):
            return alias
        text = self.raw(token)
        name, _, body = text[1:].partition("<")
        load_dialect(name)
        if reader := TYPE_READERS.get(name):
            type = reader(body[:-1], lambda part: self._literals.type(part, _start(token)))
            if type is None:
                raise error_at(token, f"this is not a valid !{name}")
            return type
        return types.OpaqueType(text, self._key(text))

    @_spread
    def named_attribute(self, token: Token, type: Type | None) -> Attribute:
        text = self.raw(token)
        return self._alias(token) or attrs.OpaqueAttribute(text, self._key(text), type)

    def _alias(self, token: Token) -> Attribute | None:
        if token[0] not in "#!" or "." in token or "<" in token:
            return None
        if token not in self._literals.aliases:
            help = f"paste the line `{token} = ...` too; mlir-opt prints it above the module"
            raise error_at(token, f"the alias {token} is not defined", help)
        return self._literals.aliases[token].value

    def _key(self, text: str) -> str:
        def expanded(use: re.Match[str]) -> str:
            alias = self._literals.aliases.get(use[1])
            return str(alias.value) if alias and alias.size else use[0]

        return _SPACE.sub(lambda match: match[1] or "", _ALIAS_USE.sub(expanded, text))

    @_spread
    def number(self, token: Token, type: Type | None) -> Attribute:
        type = type or (types.F64 if "." in token else types.I64)
        if not isinstance(type, types.ScalarType):
            help = f"write dense<{token}>" if isinstance(type, types.ShapedType) else ""
            raise error_at(token, f"{token} is not a literal of {type}", help)
        if not numbers.has_bits(type):
            return attrs.OpaqueAttribute(str(token), str(token), type)
        return attrs.Number(numbers.bits_of(token, type, _start(token)), type)

    @_spread
    def boolean(self, token: Token) -> Attribute:
        return attrs.TRUE if token == "true" else attrs.FALSE

    @_spread
    def string(self, token: Token, _type: Type | None) -> Attribute:
        return attrs.String(unescaped(token))

    def array(self, items: list[Attribute]) -> Attribute:
        return attrs.Array(tuple(items))

    @_spread
    def entry(self, name: Token, value: Attribute | None) -> tuple[Token, Attribute]:
        return name, value or attrs.UNIT

    def dictionary(self, entries: list[tuple[Token, Attribute]]) -> Attribute:
        values: dict[str, Attribute] = {}
        for token, value in entries:
            name = unescaped(token) if token.type == "STRING" else str(token)
            if name in values:
                raise error_at(token, f"the attribute `{name}` is given twice")
            values[name] = value
        return attrs.Dictionary(tuple(values.items()))

    @_spread
    def dense(self, token: Token, type: Type) -> Attribute:
        text = self.raw(token)
        if not isinstance(type, types.ShapedType) or type.shape is None or None in type.shape:
            raise error_at(token, f"`dense` needs a type with a static shape, not {type}")
        if not numbers.has_bits(type.element):
            return attrs.OpaqueAttribute(text, self._key(text), type)
        if isinstance(type, types.TensorType) and len(text) > limits.TENSOR_CONSTANT_BYTES:
            return attrs.OpaqueAttribute(text, text, type)  # a model's weights decide no verdict
        body = text.index("<") + 1
        return numbers.dense(text[body:-1], type, _start(token) + body)

    def dense_array(self, children: list[Token]) -> Attribute:
        element, *items = children
        if element in ("i8", "i16", "i32", "i64"):
            type = types.IntegerType(int(element[1:]))
            bits = (numbers.bits_of(item, type, _start(item)) for item in items)
            return attrs.IntArray(tuple(attrs.signed(each, type.width) for each in bits), type)
        values = f": {', '.join(items)}" if items else ""
        return attrs.OpaqueAttribute.of(f"array<{element}{values}>")

    def size(self, children: list[Token]) -> int | str:
        return numbers.integer(children[0], _start(children[0])) if children else "?"

    def strided(self, children: list[Any]) -> Attribute:
        strides, offset = children
        *known, start = (None if size == "?" else size for size in (*strides, offset or 0))
        return types.StridedLayout(tuple(known), start)

    def old_strided(self, children: list[Any]) -> Attribute:
        return self.strided(children[::-1])

    def symbol(self, tokens: list[Token]) -> Attribute:
        names = (unescaped(name[1:]) if name[1] == '"' else name[1:] for name in tokens)
        return attrs.SymbolRef(tuple(names))

    def affine_map(self, children: list[Any]) -> Attribute:
        dims, symbols, *results = children
        variables: dict[str, Expr] = {}
        for kind, names in ((Dim, dims), (Symbol, symbols or ())):
            for position, name in enumerate(names):
                if name in variables:
                    raise error_at(name, f"`{name}` is declared twice in this map")
                variables[name] = kind(position)

        def variable(name: Token) -> Expr:
            if name not in variables:
                raise error_at(name, f"`{name}` is not a dimension or symbol of this map")
            return variables[name]

        return AffineMap(len(dims), len(symbols or ()), tuple(bound(r, variable) for r in results))
