"""What ties the TypeScript to the Python. None of this needs Node."""

from typing import Literal, NotRequired, TypedDict

import pytest

from scripts import message_types
from tests.support.inputs import ROOT


class Example(TypedDict):
    """An answer."""

    kinds: list[Literal["a", "b"] | None]
    lines: dict[int, tuple[str, bool]]
    later: NotRequired[float]


def test_the_typescript_has_the_messages_that_python_has():
    assert message_types.OUTPUT.read_text("utf-8") == message_types.text(), "run `make frontend`"


def test_a_message_keeps_its_unions_tuples_and_optional_keys():
    assert list(message_types.message_type(Example)) == [
        "/** An answer. */",
        "export interface Example {",
        '  kinds: Array<"a" | "b" | null>;',
        "  lines: Record<number, [string, boolean]>;",
        "  later?: number;",
        "}",
    ]


def test_a_question_is_typed_by_its_signature():
    def near(bench, line: int, around: int | None = None) -> Example: ...

    assert list(message_types.question_type("near", near)) == [
        "  near: {",
        "    arguments: { line: number; around?: number | null; };",
        "    answer: Example;",
        "  };",
    ]


def test_an_untyped_answer_and_an_argument_that_is_not_json_are_refused():
    def untyped(bench) -> dict[str, int]: ...

    def of_a_set(bench, lines: set[int]) -> Example: ...

    with pytest.raises(TypeError, match="must be a TypedDict"):
        list(message_types.question_type("untyped", untyped))
    with pytest.raises(TypeError, match=r"set\[int\] is not a type of JSON"):
        list(message_types.question_type("of_a_set", of_a_set))


def test_the_lock_file_holds_no_address():
    lock = (ROOT / "widgets" / "frontend" / "package-lock.json").read_text("utf-8")
    assert [line for line in lock.splitlines() if "://" in line] == [], "run `make frontend`"
