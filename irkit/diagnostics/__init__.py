"""Places in the text, findings, errors and the registry of reason codes."""
