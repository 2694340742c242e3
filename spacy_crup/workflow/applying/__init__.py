"""The steps of `apply`: records are read, batched, annotated into shards, and joined."""
