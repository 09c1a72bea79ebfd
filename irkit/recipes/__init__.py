"""Upstream steps from the user's IR to the matrix instruction, tried on the real mlir-opt."""
