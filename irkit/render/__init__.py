"""Views of result records: text, HTML, graphs and tables."""
