"""What training needs of Davinci Code beyond its envs: games with every seat open, and exploitability."""
