"""For each tab, the questions that its view may ask, answered as JSON."""
