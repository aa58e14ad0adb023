"""The plan format: its steps, their conditions and their references."""
