"""The experiments: protocols, baselines, tables and plots."""
