"""The responder: an agent that knows its opponents' policy, and wins what it can with that in a game of any size."""
