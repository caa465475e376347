"""Weighing deals by how the opponents play, and rolling moves out on them: the responder of `exploit`, and `search`."""
