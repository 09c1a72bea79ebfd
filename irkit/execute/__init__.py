"""The interpreter and the equivalence check. Of its modules, `records` loads without NumPy."""
