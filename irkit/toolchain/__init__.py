"""The user's own mlir-opt, as a second opinion."""
