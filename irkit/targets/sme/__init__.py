"""Target `sme`."""

from irkit.targets.common.target import Target

TARGETS: tuple[Target, ...] = ()
