"""Fits the parts of a model with the training libraries, and exports them as arrays."""
