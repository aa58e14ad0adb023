"""Writing recipe files for tests."""


def write_recipe(world, paradigm, text, name="own"):
    """Writes recipes/NAME.toml, whose first line is the paradigm, and returns its path."""
    return world.write(f"recipes/{name}.toml", f'paradigm = "{paradigm}"\n{text}')
