"""Files as people save and paste them."""

import gzip
import lzma

import pytest

import irkit
from tests.support import oracle
from tests.support.inputs import BIAS_RELU, command, kernel

KERNEL = kernel("%a = read %A\n%d = contract<mk,kn,mn> %a, %a, %a\nwrite %d, %C")


@pytest.mark.parametrize(
    "message",
    [
        "Why?\n~~~mlir\n@~~~\nThanks",
        "Look: ```mlir\n@```",
        'Why?\n````MLIR title="k"\n@````\nThanks',
        "Why? I forget to close it:\n```mlir\n@",
        "Why?\n```@``` Thanks",
        "```\n@",
        "@```\n",
        "// Written so:\n// ```mlir\n// foo\n// ```\n@",
    ],
)
def test_fences_of_each_kind(message):
    ops = irkit.parse(message.replace("@", KERNEL)).to_frame()
    assert list(ops["op"]) == list(irkit.parse(KERNEL).to_frame()["op"])
    assert ops["line"][0] == message.partition("@")[0].count("\n") + 1


@pytest.mark.parametrize(
    ("text", "help"),
    [
        (kernel("..."), "left out"),
        (KERNEL.replace('"reduction"', "“reduction”"), "curled the quotes"),
        (KERNEL.replace("memref<", "memref&lt;"), "web page"),
        (KERNEL.partition("\n")[2], "start of the text missing"),
        (f"/k.mlir:3:4: error: no\n{KERNEL}", "compiler's message"),
        (KERNEL.splitlines()[1], "paste the whole function"),
    ],
)
def test_a_bad_copy_is_named(text, help):
    with pytest.raises(irkit.IrkitError) as raised:
        irkit.parse(text)
    assert help in raised.value.help


def test_locations_that_are_only_for_people_are_named():
    text = oracle.output(KERNEL, "--mlir-print-debuginfo", "--mlir-pretty-debuginfo")
    with pytest.raises(irkit.IrkitError, match="without --mlir-pretty-debuginfo"):
        irkit.parse(text)


@pytest.mark.parametrize(("pack", "step"), [(gzip.compress, " zcat"), (lzma.compress, "xzcat")])
def test_a_compressed_log_says_what_to_do(pack, step):
    data = pack((BIAS_RELU.parent / "pipeline.log").read_bytes())
    assert step in command("log", "-", stdin=data).stderr


def test_a_message_from_a_chat_gives_its_mlir():
    text = f"Why is this blocked?\n```sh\nmlir-opt k.mlir\n```\n```mlir\n{BIAS_RELU.read_text()}```\nThanks!"
    assert (
        irkit.explain(text).findings[0].line
        == irkit.explain(irkit.load(BIAS_RELU)).findings[0].line + 5
    )


def test_no_break_spaces_leave_the_markers_of_chunks_and_dumps_working():
    text = f"{kernel('')}// -----\n{kernel('')}"
    assert (
        command("explain", "-", "--json", stdin=text.replace(" ", "\xa0")).stdout.count("\n") == 2
    )
    log = (BIAS_RELU.parent / "pipeline.log").read_text()
    assert (
        len({command("log", "-", stdin=log.replace(" ", space)).stdout for space in " \xa0"}) == 1
    )


def test_everything_on_one_line():
    lines = BIAS_RELU.read_text().splitlines()
    code = " ".join(line for line in lines if not line.lstrip().startswith("//"))
    assert irkit.explain(code).findings[0].code == "read-rank"
    with pytest.raises(irkit.IrkitError, match="inside a `//` comment"):
        irkit.parse(f"// a kernel {code}")


def test_a_file_cut_off_anywhere_in_its_function_says_so():
    text = BIAS_RELU.read_text()
    for end in range(text.index("{", text.index("func.func")) + 1, text.rindex("}"), 7):
        with pytest.raises(irkit.IrkitError, match="cut off"):
            irkit.parse(text[:end])


@pytest.mark.parametrize(
    ("data", "step"), [(b"BC\xc0\xde\0", "before the lowering"), (b"\x1f\x8b\0", "zcat")]
)
def test_binary_files_say_what_to_do(data, step):
    assert step in command("explain", "-", stdin=data).stderr
