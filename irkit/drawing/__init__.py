"""Colours, HTML pieces and an SVG canvas, for any layer that draws."""
