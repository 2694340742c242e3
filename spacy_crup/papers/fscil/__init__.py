"""`fscil_crf_ner`: Wang et al., ACL 2022. Start with `component.py`."""
