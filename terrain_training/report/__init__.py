"""Scores for people: text, an HTML page and plots."""
