"""Trains and scores terrain models from recordings, on a workstation."""
