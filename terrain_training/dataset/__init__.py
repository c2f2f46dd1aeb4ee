"""Labelled recordings in; drives, windows and folds out."""
