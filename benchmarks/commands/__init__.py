"""The `python -m benchmarks` commands. Heavy imports wait until a command runs."""
