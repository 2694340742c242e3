"""The spaCy components: the only layer that knows Thinc and `TrainablePipe`."""
