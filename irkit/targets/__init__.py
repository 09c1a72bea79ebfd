"""The targets. Each is a folder with a `TARGET`, imported when it is first asked for."""

import importlib
from collections.abc import Iterator, Mapping

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import listed
from irkit.settings import Settings
from irkit.targets.common.target import Target

_targets: dict[str, Target | None] = dict.fromkeys(("mma", "nvgpu", "sme", "amdgpu"))

# Matrix hardware that users ask for, and whose lowerings irkit does not model.
_NOT_MODELLED = ("amx", "x86", "xegpu", "xevm", "rocdl", "mfma", "wgmma", "neon", "sve")


def no_such_target(name: object) -> IrkitError:
    if str(name).lower() in _NOT_MODELLED:
        return IrkitError(
            f"irkit does not model the lowering to {name}, so it cannot say what converts there",
            help=f"it models {listed(_targets)}. With any of them, it lists a matmul that is "
            "on another vendor's matrix ops as `converted`",
        )
    return IrkitError(f"there is no target {name!r}", help=f"irkit has {listed(_targets)}")


class _Targets(Mapping[str, Target]):
    def __getitem__(self, name: str) -> Target:
        if not isinstance(name, str):
            raise KeyError(name)
        target: Target = _targets[name] or importlib.import_module(f"{__name__}.{name}").TARGET
        return target

    def __iter__(self) -> Iterator[str]:
        return iter(_targets)

    def __len__(self) -> int:
        return len(_targets)


TARGETS: Mapping[str, Target] = _Targets()


def register(target: Target) -> None:
    """Add a target that lives outside this package."""
    _targets[target.name] = target


def target_of(settings: Settings) -> Target:
    """Raises IrkitError unless there is such a target, with that backend, chip and options."""
    name, backend = settings.target, settings.backend
    if name not in TARGETS:
        raise no_such_target(name)
    target = TARGETS[name]
    if backend is not None and backend not in list(target.backends):
        help = (
            f"it goes on to {listed(target.backends, 'or')}" if target.backends else "it has none"
        )
        if fitting := [each.name for each in TARGETS.values() if backend in list(each.backends)]:
            help += f"; {backend} follows target {listed(fitting, 'or')}"
        raise IrkitError(f"target {name} has no backend {backend!r}", help=help)
    if settings.chip is not None:
        own = target.backend_for(settings.chip)
        if backend not in (None, own):
            raise IrkitError(f"{settings.chip} is a chip of backend {own}, not of {backend}")
    for option in sorted(settings.options - target.options):
        having = listed(each.name for each in TARGETS.values() if option in each.options)
        help = f"it is for {having}" if having else ""
        raise IrkitError(f"target {name} has no option {option}", help=help)
    return target
