"""Training by gradient steps: the update, its loop and schedule, and the teacher."""
