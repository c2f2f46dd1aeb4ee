"""How sure to be. Each module answers one question, and judge.py joins their answers."""
