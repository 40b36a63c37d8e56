"""Reading and editing plans. `parse.py` is the way in."""
