"""Text to IR and back. Knows no dialect by name."""
