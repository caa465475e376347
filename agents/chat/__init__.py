"""Language models as agents: the games in words, the reading of replies, and the client for a model's server."""
