"""Views of what `irkit.tiles` returns: words, tables and pictures."""
