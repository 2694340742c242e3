"""The speed benchmark: our components and their peers, side by side in one process."""
