"""The browser page for playing, watching and replaying games."""
