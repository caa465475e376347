"""Davinci Code: two to four players expose each other's hidden tiles."""
