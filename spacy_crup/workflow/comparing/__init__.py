"""The steps of `compare`: run each pipeline, then judge its labels and find what changed."""
