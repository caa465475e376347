"""Code Breaker's rules once more, slow and obvious, sharing nothing with the engine. A blank is None."""

from functools import cache
from itertools import product


def clue(secret, guess):
    exact = [slot for slot, peg in enumerate(guess) if peg == secret[slot]]
    unmatched = [peg for slot, peg in enumerate(secret) if slot not in exact]
    misplaced = 0
    for slot, peg in enumerate(guess):
        if slot not in exact and peg in unmatched:
            unmatched.remove(peg)
            misplaced += 1
    return len(exact), misplaced


@cache
def all_secrets(pegs, colors, max_repeats):
    return [row for row in product(range(colors), repeat=pegs) if max(map(row.count, row)) <= max_repeats]


@cache
def all_rows(pegs, colors):
    """In the order of their actions."""
    return [row for row in product([*range(colors), None], repeat=pegs) if any(peg is not None for peg in row)]


class Game:
    def __init__(self, secret, pegs, colors, rows, max_repeats):
        self.secret, self.pegs, self.colors, self.rows = tuple(secret), pegs, colors, rows
        self.max_repeats = min(max_repeats, pegs)
        self.possible = all_secrets(pegs, colors, max_repeats)
        self.ranks = {secret: rank for rank, secret in enumerate(self.possible, 1)}
        self.guesses, self.clues, self.row = [], [], ()
        self.won = self.over = False

    def is_legal(self, row):
        return None not in row if len(self.guesses) == self.rows - 1 else any(peg is not None for peg in row)

    def matching(self):
        return [secret for secret in self.possible if secret[: len(self.row)] == self.row]

    def mask(self, action_mode, mask):
        if action_mode == "row":
            allowed = set(self.possible).__contains__ if mask == "consistent" else self.is_legal
            return [allowed(row) for row in all_rows(self.pegs, self.colors)]
        pegs = [*range(self.colors), None]
        if mask == "consistent":
            return [peg in {secret[len(self.row)] for secret in self.matching()} for peg in pegs]
        return [self.is_legal((*self.row, peg, *[0] * (self.pegs - len(self.row) - 1))) for peg in pegs]

    def play(self, action_mode, action):
        """Returns the reward."""
        if action_mode == "row":
            self.row = all_rows(self.pegs, self.colors)[action]
        else:
            self.row += (None if action == self.colors else action,)
        if len(self.row) < self.pegs:
            return 0
        guess, self.row = self.row, ()
        self.guesses.append(guess)
        self.clues.append(clue(self.secret, guess))
        self.possible = [secret for secret in self.possible if clue(secret, guess) == self.clues[-1]]
        self.won = guess == self.secret
        self.over = self.won or len(self.guesses) == self.rows
        return -2 if self.over and not self.won else -1

    def slot_odds(self, secrets):
        share = 1 / len(secrets) if secrets else 0
        columns = [[secret[slot] for secret in secrets] for slot in range(self.pegs)]
        return [[share * column.count(color) for color in range(self.colors)] for column in columns]

    def color_odds(self):
        counts = [[secret.count(color) for secret in self.possible] for color in range(self.colors)]
        return [[sum(n > least for n in each) / len(each) for least in range(self.max_repeats)] for each in counts]
