"""Messages name flags of the command line. In the workbench they name its controls instead."""

import re

_CONTROLS = {
    r"`irkit explain --target \w+ --backend ([\w-]+)`": r"The Explain tab, with backend `\1`,",
    r"`irkit explain --target \w+`": "the Explain tab",
    r"`irkit fix --backend ([\w-]+)`": r"“Fix all” with backend `\1`",
    r"`irkit (code [\w-]+)`": r"`%irkit \1`",
    r"`--(target|backend) ([\w-]+)`": r"\1 `\2`",
    r"`--fold-ext`": "“Fold extensions first”",
    r"`--all`": "“Show notes”",
    r"\bPass `?--warps N`?": "Set “Warps in a block”",
    r"\bpass `?--warps N`?": "set “Warps in a block”",
    r"`?--warps(?: N)?\b`?": "“Warps in a block”",
    r"`?--allow ([\w-]+)(?:=N)?`?": r"“Allow \1”",
}


def with_controls(text: str) -> str:
    for flag, control in _CONTROLS.items() if "--" in text or "`irkit " in text else ():
        text = re.sub(flag, control, text)
    return text
