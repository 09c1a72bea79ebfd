"""What a repair is, and the repairs that several targets share."""
