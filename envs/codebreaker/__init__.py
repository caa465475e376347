"""Code Breaker: a Mastermind with four levels."""
