"""Rules, beliefs and encodings of both games, and the envs built on them."""
