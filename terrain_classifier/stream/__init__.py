"""Stamped samples in, windows out: start at windows.py."""
