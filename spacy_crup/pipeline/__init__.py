"""What the three components share: labels, gold, tasks, decoding and the saved format."""
