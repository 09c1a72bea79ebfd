"""Patterns, the recording rewriter and the drivers that apply them."""
