"""Reading files of each type into pages, lines and words."""
