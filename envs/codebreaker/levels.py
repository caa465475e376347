"""The four levels. Apart from the rules, so that registering them imports no numba."""

LEVELS = {
    "easy": {"pegs": 3, "colors": 5, "rows": 10, "max_repeats": 1},
    "medium": {"pegs": 4, "colors": 6, "rows": 8, "max_repeats": 1},
    "hard": {"pegs": 5, "colors": 7, "rows": 15, "max_repeats": 2},
    "extreme": {"pegs": 6, "colors": 7, "rows": 20, "max_repeats": 3},
}
