"""Pass logs, and the ways from a big dump to a small question."""
