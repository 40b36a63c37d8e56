"""What the commands and the hooks ask for. Each operation gives a typed answer, and prints nothing."""
