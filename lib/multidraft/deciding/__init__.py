"""Choosing between drafts. Everything here is a pure function of records."""
