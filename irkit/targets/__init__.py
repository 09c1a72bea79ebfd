"""The lowerings. Each is a folder with a `TARGET`, imported when it is first asked for."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Mapping

from irkit.targets.common.target import Target

# Each target, with the later lowerings that it can foresee.
_REGISTERED = {"mma": ("nvvm", "spirv"), "nvgpu": ("nvvm",), "sme": ("arm-sme",), "amdgpu": ()}


class _Targets(Mapping[str, Target]):
    def __getitem__(self, name: str) -> Target:
        if not isinstance(name, str) or name not in _REGISTERED:
            raise KeyError(name)
        target: Target = importlib.import_module(f"{__name__}.{name}").TARGET
        return target

    def __iter__(self) -> Iterator[str]:
        return iter(_REGISTERED)

    def __len__(self) -> int:
        return len(_REGISTERED)


TARGETS: Mapping[str, Target] = _Targets()
BACKENDS = tuple(dict.fromkeys(name for names in _REGISTERED.values() for name in names))
