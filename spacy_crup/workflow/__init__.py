"""The user's verbs, as Python calls."""
