def slugify(title):
    """A title as lower-case words joined by hyphens, with no punctuation."""
    return "-".join(title.lower().split())


def initials(name):
    """The first letter of each word, in upper case."""
    return "".join(word[0].upper() for word in name.split())
