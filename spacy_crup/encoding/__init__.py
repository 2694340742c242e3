"""Words in, vectors out: wordpiece windows, batching, and the frozen/trained split."""
