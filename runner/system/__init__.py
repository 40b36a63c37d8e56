"""The operating system: processes, the clock, and what differs between platforms."""
