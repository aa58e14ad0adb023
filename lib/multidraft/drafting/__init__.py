"""What a reader, a strategy or a check is given to work with."""
