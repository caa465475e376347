"""The compiled core of Code Breaker: its arrays, rules, beliefs and observations."""
