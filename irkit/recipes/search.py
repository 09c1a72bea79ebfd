"""Tries a target's ways to the matrix instruction, until one builds and computes the same."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from irkit.analysis.matmuls import FRONT_END_OP
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.progress import Progress
from irkit.diagnostics.words import listed
from irkit.recipes.attempt import PHASES, RecipeAttempt, Request
from irkit.recipes.folder import INPUT
from irkit.recipes.records import Recipe
from irkit.repair.outcome import request_of
from irkit.settings import Settings
from irkit.syntax.module import Module
from irkit.targets import TARGETS, target_of
from irkit.targets.common.lowering_steps import in_front_end
from irkit.targets.common.recipes.route import NoWayError, Tile
from irkit.targets.common.records import Matmul, Report
from irkit.toolchain.tools import Toolchain

_LARGEST_TILE = 128


def _tile_of(tile: Sequence[int] | None) -> Tile | None:
    match tile:
        case None:
            return None
        case [int(m), int(n), int(k)] if all(0 < size <= _LARGEST_TILE for size in (m, n, k)):
            return m, n, k
    raise IrkitError(f"a tile is m, n and k, each from 1 to {_LARGEST_TILE}, not {tile!r:.80}")


def _settled(module: Module, settings: Settings) -> Settings:
    """The flags choose the backend and the chip, or else the file, or else the target's first."""
    target = target_of(settings)
    if not target.backends:
        having = listed(each.name for each in TARGETS.values() if each.backends)
        raise IrkitError(f"target {settings.target} has no recipes", help=f"{having} have them")
    settings = target.settled(module.root, settings)
    return replace(settings, backend=settings.backend or next(iter(target.backends)))


def _obstacle_in(matmuls: Sequence[Matmul]) -> IrkitError | None:
    """What rules out a recipe before any step is tried."""
    if not matmuls:
        help = "A matmul has an m, an n and a k, so a dot or a matrix-vector product is none."
        return IrkitError("there is no matmul", help=help)
    for matmul in matmuls:
        if any(size.number == 0 for size in matmul.shape):
            message = "this matmul has a size of 0, so there is nothing to multiply"
            return IrkitError(message, matmul.place)
        if FRONT_END_OP.fullmatch(matmul.op):
            reason = in_front_end(matmul.op)
            return IrkitError(reason.message, matmul.place, help=reason.help)
    return None


def find_recipe(
    module: Module,
    settings: Settings,
    explain: Callable[[Module, Settings], Report],
    tile: Sequence[int] | None,
    allow: Iterable[str] | str,
    mlir_opt: str | None,
) -> Recipe:
    settings = _settled(module, settings)
    route = target_of(settings).route(settings, _tile_of(tile))
    allowed = request_of(settings, None, allow, ()).allow
    names = [f"{name}={value}" if value else name for name, value in allowed.items()]
    stuck = Recipe(module, settings, "stuck", [])
    with TemporaryDirectory() as folder, Progress(PHASES[0], len(PHASES)) as progress:
        toolchain = Toolchain(mlir_opt, Path(folder))
        if obstacle := _obstacle_in(explain(module, settings).matmuls):
            return replace(stuck, obstacle=obstacle)
        Path(folder, INPUT).write_text(str(module), "utf-8", "replace")
        request = Request(module, route, names, toolchain, lambda each: explain(each, settings))
        failed: list[tuple[RecipeAttempt, NoWayError]] = []
        for way in route.ways:
            attempt = RecipeAttempt(request, progress)
            try:
                recipe = attempt.run(way, [each.scheduled for each, _ in failed])
            except NoWayError as error:
                failed.append((attempt, error))
                continue
            why = [f"{way.remark} The usual way failed: {error.message}." for _, error in failed]
            return replace(recipe, remarks=[*recipe.remarks, *why[:1]])
    attempt, obstacle = max(failed, key=lambda each: each[0].phase)
    return replace(stuck, steps=attempt.steps, obstacle=obstacle)
