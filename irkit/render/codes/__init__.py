"""The pages of the reason codes, and their index."""
