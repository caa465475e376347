"""Self-play: against a pool of past checkpoints, or with the learner in every seat."""
