"""Repairs: edits to the user's kernel, and the search for those that make it convert."""
