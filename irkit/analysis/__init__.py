"""What can be known about IR without running it: index arithmetic, aliasing, launches."""
