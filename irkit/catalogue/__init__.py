"""A page for each reason code: its rule, the reason for it, and a kernel with and without it."""
