"""The intake job: many inputs in, reviewed answers out, and figures on how well it went."""
