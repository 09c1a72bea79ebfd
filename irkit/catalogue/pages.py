"""The catalogue's entries, joined with what each code declares.

An entry in a target's `pages/` has `rule`, `why` and a `kernel` from `kernels.toml`. Its tables
`both`, `failing` and `working` override that kernel's slots. The start of its file's name gives the
section, and with that the `target` and `backend`, unless the entry has its own. It may also set
`fold_ext`, `why_not`, and a `help` where that of the code leans on a finding's message.
"""

import inspect
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from string import Template
from typing import Any, NamedTuple, get_args

from irkit.diagnostics.codes import CODES, Code, Kind
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import did_you_mean
from irkit.targets import TARGETS
from irkit.transforms import cleanup  # noqa: F401  (declares codes, and no target imports it)

_FOLDER = Path(__file__).parent


class Section(NamedTuple):
    target: str
    backend: str | None = None

    @property
    def name(self) -> str:
        return self.backend or self.target

    @property
    def title(self) -> str:
        return f"{'Backend' if self.backend else 'Target'} {self.name}"


class Example(NamedTuple):
    """A kernel, and the runs of its lines that the other example lacks."""

    lines: list[str]
    differing: list[range]

    @property
    def marked(self) -> list[int]:
        return [number for run in self.differing for number in run]

    def __str__(self) -> str:
        """Comments mark those lines, so that the text can be pasted as it is."""
        lines = list(self.lines)
        for run in reversed(self.differing):
            what = "line differs" if len(run) == 1 else f"{len(run)} lines differ"
            indent = lines[run.start].removesuffix(lines[run.start].lstrip())
            lines.insert(run.start, f"{indent}// The next {what}.")
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class Page:
    """One code. Under `options` the first example gives it, and the second does not."""

    name: str
    section: Section
    _entry: Mapping[str, Any] = field(repr=False)

    @property
    def code(self) -> Code:
        TARGETS[self.options["target"]]  # a target declares its codes when it is imported
        return CODES[self.name]

    @property
    def rule(self) -> str:
        return str(self._entry["rule"])

    @property
    def why(self) -> str:
        return str(self._entry["why"])

    @property
    def help(self) -> str:
        return str(self._entry.get("help", self.code.help))

    @property
    def why_not(self) -> str | None:
        """For a code that no report shows, the value to ask a session about."""
        return self._entry.get("why_not")

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of `explain`."""
        usual = {**self.section._asdict(), "fold_ext": False}
        return {name: self._entry.get(name, value) for name, value in usual.items()}

    def examples(self) -> tuple[Example, Example]:
        failing, working = self._kernel("failing"), self._kernel("working")
        a, b = ([line.lstrip() for line in lines] for lines in (failing, working))
        edits = [edit for edit in SequenceMatcher(a=a, b=b).get_opcodes() if edit[0] != "equal"]
        return (
            Example(failing, [range(i, j) for _, i, j, _, _ in edits if i < j]),
            Example(working, [range(i, j) for _, _, _, i, j in edits if i < j]),
        )

    def _kernel(self, side: str) -> list[str]:
        entry = self._entry
        slots = _slots_of(entry["kernel"]) | entry.get("both", {}) | entry.get(side, {})
        return list(_indented(_expanded(slots["text"], slots)))


@cache
def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def _slots_of(kernel: str) -> dict[str, str]:
    own: dict[str, str] = _read(_FOLDER / "kernels.toml")[kernel]
    return _slots_of(own["base"]) | own if "base" in own else own


def _expanded(text: str, slots: Mapping[str, str]) -> str:
    template = Template(text)
    used = template.get_identifiers()
    return template.substitute({name: _expanded(slots[name], slots) for name in used})


def _indented(text: str) -> Iterator[str]:
    depth = 0
    for line in filter(None, text.splitlines()):
        depth -= line.startswith("}")
        yield "  " * depth + line
        depth += line.endswith("{")


def pages() -> Iterator[Page]:
    """Every page. A file is read only when its turn comes."""
    backends = (Section(each.name, name) for each in TARGETS.values() for name in each.backends)
    for section in chain(map(Section, TARGETS), backends):
        folder = Path(inspect.getfile(type(TARGETS[section.target]))).with_name("pages")
        for file in sorted(folder.glob(f"{section.name}*.toml")):
            yield from (Page(name, section, entry) for name, entry in _read(file).items())


def sections() -> Iterator[tuple[Section, list[Page]]]:
    """The pages of each section, from its blockers to its notes."""
    for section, own in groupby(pages(), lambda page: page.section):
        yield section, sorted(own, key=lambda page: get_args(Kind).index(page.code.kind))


def find(name: str) -> Page | None:
    return next((page for page in pages() if page.name == name), None)


def page_of(name: str) -> Page:
    """The page of a code as the user pastes it: `read-rank`, or `blocker[read-rank]`."""
    bare = name.strip().rpartition("[")[2].rstrip("]:").lower().replace("_", "-")
    if page := find(bare):
        return page
    near = did_you_mean(bare, (page.name for page in pages()))
    raise IrkitError(f"there is no reason code {name!r:.80}", help=f"{near}`irkit code` lists them")
