import unittest

import textkit


class TextkitTest(unittest.TestCase):
    def test_slugify_drops_punctuation(self):  # fails on purpose: the examples work on it
        self.assertEqual(textkit.slugify("Hello, World!"), "hello-world")

    def test_initials(self):
        self.assertEqual(textkit.initials("ada lovelace"), "AL")
