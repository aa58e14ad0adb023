"""What the memory faculties keep, all of it rebuilt from the log, and how a drafter asks them."""
