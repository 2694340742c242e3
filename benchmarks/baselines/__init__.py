"""What our components are compared with: taggers on the same encoder, and spaCy's own recipes."""
