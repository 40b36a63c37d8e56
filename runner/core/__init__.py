"""The rules, as pure functions: no disk, no clock and no processes."""
