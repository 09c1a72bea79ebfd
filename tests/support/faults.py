"""Seeded faults: each variant of a converted kernel that has one thing wrong."""

import re


def _each(text, pattern, replacement):
    for match in re.finditer(pattern, text):
        new = replacement(match) if callable(replacement) else match.expand(replacement)
        if new != match[0]:
            yield text[: match.start()] + new + text[match.end() :]


def _shifted(text, pattern, amounts):
    """Adds to each value in the list that `pattern` captures."""
    for match in re.finditer(pattern, text):
        line = text.rfind("\n", 0, match.start()) + 1
        for value in re.finditer(r"%[\w#]+", match[1]):
            start, end = (match.start(1) + at for at in value.span())
            for amount in amounts:
                shift = f"%fault = affine.apply affine_map<(i) -> (i + {amount})>({value[0]})\n"
                yield f"{text[:line]}{shift}{text[line:start]}%fault{text[end:]}"


def seeded_faults(text):
    """Pairs of a kind of fault and the text that has it."""
    value, signs = r"(%[\w#]+)", {"xsi8": "xui8", "xui8": "xsi8"}
    kinds = {
        "leadDimension": [
            *_each(text, r"leadDimension = (\d+)", lambda m: f"leadDimension = {int(m[1]) + 1}"),
            *_each(text, r"leadDimension = (\d+)", lambda m: f"leadDimension = {int(m[1]) // 2}"),
        ],
        "transpose": [
            *_each(text, r", transpose\}", "}"),
            *_each(text, r"transpose = true", "transpose = false"),
            *_each(text, r"(?m)^(.*transfer_.*)\(d0, d1\) -> \(d1, d0\)", r"\1(d0, d1) -> (d0, d1)"),
        ],
        "swapped operands": [
            *_each(text, rf"(elementwise (?:sub|div)\w|outerproduct) {value}, {value}", r"\1 \3, \2"),
            *_each(text, rf"(arith\.select %[\w#]+), {value}, {value}", r"\1, \3, \2"),
            *_each(text, rf'load_matrix {value}(\[.*"AOp">\n.*load_matrix ){value}', r"load_matrix \3\2\1"),
        ],
        "tile offset": [
            *_shifted(text, r"(?:_matrix|ldmatrix|transfer_\w+|vector\.(?:load|store)) [^[\n]*\[([^]]*)\]", (1, 8)),
            *_each(text, r"(scalable\.extract %\w+)\[[1-9]\d*\]", r"\1[0]"),
        ],
        "mask bound": list(_shifted(text, r"create_mask ([^:]*):", (1, -1))),
        "signedness": [
            # One fragment's type, at the load and wherever else it is written.
            *(
                text.replace(type, re.sub("x[su]i8", lambda m: signs[m[0]], type))
                for type in dict.fromkeys(re.findall(r'\d+x\d+x[su]i8, "[AB]Op"', text))
            ),
            *_each(text, r"arith\.extsi", "arith.extui"),
            *_each(text, r"elementwise divs", "elementwise divu"),
        ],
    }  # fmt: skip
    return [(kind, variant) for kind, variants in kinds.items() for variant in variants]


def _through(text, pattern, down, up, narrow):
    """Passes the result of each op that `pattern` finds through a narrower type."""
    for match in re.finditer(
        rf"(?m)^ *(%\w+)( = (?:{pattern}).* (vector<[^<>]*x([fi]32)>|[fi]32))$", text
    ):
        name, rest, wide = match[1], match[2], match[3]
        small = re.sub(r"[fi]32(?=>|$)", narrow, wide)
        lines = (
            f"%wide{rest}\n%small = {down} %wide : {wide} to {small}\n"
            f"{name} = {up} %small : {small} to {wide}"
        )
        if wide.rstrip(">")[-3] == narrow[0]:
            yield text[: match.start()] + lines + text[match.end() :]


def hidden_faults(text):
    """Those that small whole numbers, equal sizes and the first block do not show."""
    value, sums = r"(%[\w#]+)", r"vector\.contract|vector\.multi_reduction|arith\.add[fi]"
    kinds = {
        "dropped clamp": list(_each(text, rf"(arith\.(?:min|max)(?:imumf|si)) {value}, {value}", r"\1 \2, \2")),
        "moved clamp": list(_each(text, r"(constant (?:dense<)?)6\.0", r"\g<1>6.5")),
        "NaN": list(_each(text, r"arith\.(min|max)imumf", r"arith.\1numf")),
        "narrow sum": [
            *_through(text, sums, "arith.truncf", "arith.extf", "f16"),
            *_through(text, sums, "arith.trunci", "arith.extsi", "i16"),
        ],
        "M for N": [
            *_each(text, r"(\.dim %\w+), %c0\b", r"\1, %c1"),
            *_each(text, r"(\.dim %\w+), %c1\b", r"\1, %c0"),
        ],
        "first block only": list(_each(text, r"gpu\.block_id +\w", "arith.constant 0 : index")),
    }  # fmt: skip
    return [(kind, variant) for kind, variants in kinds.items() for variant in variants]
