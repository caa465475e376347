"""The Davinci networks."""
