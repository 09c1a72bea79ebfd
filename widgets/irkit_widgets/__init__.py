"""The workbench: a widget, and the same as one offline page. It only draws irkit's records."""
