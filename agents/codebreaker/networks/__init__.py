"""The Code Breaker networks."""
