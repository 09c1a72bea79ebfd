"""Passes that belong to no target."""
