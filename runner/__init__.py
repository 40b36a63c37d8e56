"""The state machine, its files and its commands."""
