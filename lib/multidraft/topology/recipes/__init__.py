"""Recipes: TOML files that give one planning paradigm its directives."""
