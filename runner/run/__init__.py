"""`progress run`: the headless driver, and what keeps it alive."""
