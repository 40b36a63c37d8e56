"""What is happening and what has happened: the status, the log and the report."""
