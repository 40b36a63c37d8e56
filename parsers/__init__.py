"""Text in, values out: no I/O, no clock, and nothing from the runner."""
