"""`progress run`: the headless loop, and what keeps it alive."""
