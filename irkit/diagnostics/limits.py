"""Sizes past which irkit refuses instead of running out of time or memory."""

MODULE_BYTES = 64 * 2**20
NESTING = 128
REWRITE_STEPS_PER_OP = 200
INTEGER_BITS = 4096
TILES_PER_VALUE = 4096
SUBPROCESS_SECONDS = 60
