"""The stepper: a lowering that the user moves through, and steers."""
