"""What feedback and proofs teach, rebuilt from the log."""
