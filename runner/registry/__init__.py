"""Everything that is kept on disk, and the one locked, atomic way to write it."""
