"""Drafts labels for recordings that have none: stretches of like ground, their groups, and a page to name them on."""
