"""Vetting a plan, and saying what each of its steps needs next."""
