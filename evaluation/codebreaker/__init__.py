"""How Code Breaker is played out, scored and shown."""
