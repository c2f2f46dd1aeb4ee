"""How well a model does on what it never saw."""
