"""The repairs for target sme."""
