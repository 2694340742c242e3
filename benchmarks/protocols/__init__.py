"""One module a protocol: each takes an `Experiment`, and returns a `Result`."""
