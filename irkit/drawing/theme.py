"""Colours and fonts. An untrusted notebook strips `<style>`, so views write them inline."""

INK = "#1d2630"
MUTED = "#59636e"
RULE = "#d5dae0"
PAPER = "#ffffff"
SHADE = "#eef0f2"
# Blue and orange stay apart for every common kind of colour blindness.
BLUE = "#0063a0"
BLUE_WASH = "#e3f0f9"
BLUE_TINT = "#b7d9f0"
BLUE_BAR = "#7db8de"
ORANGE = "#933a00"
ORANGE_LINE = "#b34700"
ORANGE_WASH = "#fdeee2"

SANS = "font-family:Helvetica,Arial,sans-serif"
MONO = "font-family:Menlo,Consolas,monospace;font-size:12px"

# Turns a card dark, with its pictures, and keeps its hues.
DARKENED = "filter:invert(.91) hue-rotate(180deg)"
