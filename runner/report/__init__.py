"""What is happening and what happened: the overview, the journal and the report."""
