"""What targets share: slices, chains and the records they return."""
