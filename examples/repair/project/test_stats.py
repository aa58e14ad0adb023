import unittest

from stats import median


class MedianTest(unittest.TestCase):
    def test_median(self):  # fails on purpose: the example mends it
        self.assertEqual(median([3, 1, 2]), 2)
        self.assertEqual(median([4, 1, 3, 2]), 2.5)
