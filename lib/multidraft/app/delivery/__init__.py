"""Handing settled rows on: a record of their changes, its feed, and plans that deliver them."""
