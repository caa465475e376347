"""Results as terminal tables and as pictures."""
