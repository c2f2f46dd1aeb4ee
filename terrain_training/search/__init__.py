"""Searches over arrays, in scikit-learn's manner: settings and a seed, `fit`, results ending in `_`."""
