"""The papers' searches, over plain arrays. Each gives the same result for the same seed."""
