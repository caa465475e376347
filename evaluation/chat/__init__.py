"""How the harness plays and scores chat agents, whose every reply may be slow and cost money."""
