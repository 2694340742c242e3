"""The tensor mathematics of both methods. Torch only: nothing here knows spaCy or Thinc."""
