"""The two papers' components, and the gradient training that they share."""
