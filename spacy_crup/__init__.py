"""Add entity types to an NER model over time, without the old data and without forgetting."""
