"""What the user's mlir-opt said, in the words that the terminal and HTML views share."""

from irkit.render.summary import sentence
from irkit.targets.common.records import Verification

_MOST_DIFFERENCES = 10


def title_of(verification: Verification) -> str:
    if verification.version is None:
        return "Not checked with mlir-opt"
    program = f"mlir-opt {verification.version}"
    if verification.agrees is None:
        return f"Not checked with {program}"
    return f"{program} {'agrees' if verification.agrees else 'disagrees'}"


def detail_of(verification: Verification) -> str:
    message = verification.message
    return sentence(message) if verification.agrees is None else message


def items_of(verification: Verification) -> list[tuple[str, str]]:
    """Each further line, with its label."""
    differences = list(verification.differences)
    if (hidden := len(differences) - _MOST_DIFFERENCES) > 1:
        differences[-hidden:] = [f"and {hidden} more, which --json lists"]
    items = [
        *(("differs", text) for text in differences),
        *(("known", text) for text in verification.known),
        ("help", verification.help),
        ("program", verification.path if verification.version else ""),
    ]
    return [(label, text) for label, text in items if text]
