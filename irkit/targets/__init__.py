"""One folder for each lowering that irkit explains."""
