"""The files of the project, and its git repository."""
