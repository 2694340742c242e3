"""The prior on entities: its network, the shipped weights, and the scores that it starts."""
