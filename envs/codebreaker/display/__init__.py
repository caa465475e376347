"""A Code Breaker game as plain values, as text and as a picture."""
