"""`crup_ner`: Liu et al., AAAI 2024. Start with `component.py`."""
