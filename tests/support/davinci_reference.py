"""A slow and obvious reading of Davinci Code's rules, which shares no code with the engine."""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import permutations

import numpy as np

DASH = 12


@dataclass(eq=False)
class Tile:
    color: str
    value: int
    face_up: bool = False
    entered: int = 0
    wrong: set = field(default_factory=set)
    named: set = field(default_factory=set)

    @property
    def name(self):
        return self.color + ("-" if self.value == DASH else str(self.value))

    @property
    def rank(self):
        return self.value, self.color  # "B" sorts before "W"


def tile_of(name):
    return Tile(name[0], DASH if name[1:] == "-" else int(name[1:]))


def every_tile(dashes, numbers=12):
    return [Tile(color, value).name for color in "BW" for value in [*range(numbers), *[DASH] * dashes]]


def slots_for(row, tile):
    def ascends(tiles):
        ranks = [each.rank for each in tiles if each.value != DASH]
        return ranks == sorted(ranks)

    return [slot for slot in range(len(row) + 1) if ascends([*row[:slot], tile, *row[slot:]])]


class Game:
    """One game. `turns` is a generator that yields the legal actions and is sent the chosen one."""

    def __init__(self, players, dashes, pool, first=0, numbers=12, opening_tiles=None):
        self.players, self.dashes, self.numbers = players, dashes, numbers
        self.opening_size = opening_tiles or (3 if players == 4 else 4)
        self.pool = {color: [tile_of(name) for name in pool if name[0] == color] for color in "BW"}
        self.rows = [[] for _ in range(players)]
        self.drawn = [[] for _ in range(players)]
        self.points = [0] * players
        self.out = set()
        self.mover, self.hand, self.winner, self.streak = first, None, None, 0
        self._turns = self.turns()
        self.legal = next(self._turns)

    def play(self, action):
        assert action in self.legal
        self.legal = self._turns.send(action)

    def turns(self):
        size = self.opening_size
        self.phase = "opening_draw"
        for _ in range(size * self.players):
            yield from self.draw()
            if not self.dashes:
                yield from self.place(entered=0)
            self.hand = None
            self.mover = (self.mover + 1) % self.players
        for _ in range(self.players if self.dashes else 0):
            self.phase = "opening_place"
            for tile in sorted(self.drawn[self.mover], key=lambda tile: tile.rank):
                self.hand = tile
                yield from self.place(entered=0)
            self.mover = (self.mover + 1) % self.players
        while self.winner is None:
            if self.mover not in self.out:
                yield from self.turn(entered=len(self.rows[self.mover]) - size + 1)
            if self.winner is None:
                self.mover = (self.mover + 1) % self.players
        self.phase = "over"
        yield set()

    def draw(self):
        action = yield {index for index, color in enumerate("BW") if self.pool[color]}
        self.hand = self.pool["BW"[action]].pop(0)
        self.drawn[self.mover].append(self.hand)

    def place(self, entered):
        slots = slots_for(self.rows[self.mover], self.hand)
        if self.dashes:
            slot = (yield {3 + slot for slot in slots}) - 3
        else:
            (slot,) = slots
        self.hand.entered = entered
        self.rows[self.mover].insert(slot, self.hand)
        self.hand = None

    def guesses(self):
        return {
            29 + (target * 13 + position) * 13 + value: (seat, tile, value)
            for target in range(self.players - 1)
            for seat in [(self.mover + 1 + target) % self.players]
            for position, tile in enumerate(self.rows[seat])
            for value in [*range(self.numbers), *[DASH] * self.dashes]
            if not tile.face_up
        }

    def turn(self, entered):
        own, self.streak = self.rows[self.mover], 0
        if self.pool["B"] or self.pool["W"]:
            self.phase = "draw"
            yield from self.draw()
        while True:
            self.phase = "guess_or_stop" if self.streak else "guess"
            guesses = self.guesses()
            action = yield set(guesses) | ({2} if self.streak else set())
            if action == 2:
                break
            seat, tile, value = guesses[action]
            for held in self.drawn[self.mover]:
                if held.color == tile.color:
                    held.named.add(value)
            if tile.value == value:
                self.streak += 1
                self.points[self.mover] += 1
                self.turn_up(seat, tile)
                if self.winner is not None:
                    return
                continue
            tile.wrong.add(value)
            if self.hand:
                self.hand.face_up = True
            else:
                self.phase = "reveal"
                action = yield {16 + position for position, mine in enumerate(own) if not mine.face_up}
                self.turn_up(self.mover, own[action - 16])
            break
        if self.hand:
            self.phase = "place"
            yield from self.place(entered)

    def turn_up(self, seat, tile):
        tile.face_up = True
        if all(each.face_up for each in self.rows[seat]):
            self.out.add(seat)
            self.points[self.mover] += 0 if seat == self.mover else 3
        if len(self.out) == self.players - 1:
            (self.winner,) = set(range(self.players)) - self.out
            hidden_numbers = [each for each in self.rows[self.winner] if not each.face_up and each.value != DASH]
            self.points[self.winner] += 5 + len(hidden_numbers)

    def parts(self, viewer):
        """The parts of a seat's observation that describe this game, but for the beliefs."""
        count, building = self.players, self.dashes and self.phase.startswith("opening")
        shapes = {"colors": (count, 13, 2), "face_up": (count, 13), "entered": (count, 13), "hand_color": 2}
        shapes |= dict.fromkeys(["values", "wrong", "named"], (count, 13, 13))
        shapes |= {"hand_value": 13, "hand_named": 13, "hand_face_up": 1, "unplaced": (2, 13)}
        parts = {name: np.zeros(shape) for name, shape in shapes.items()}
        seats = [(viewer + steps) % count for steps in range(count)]
        for line, seat in enumerate(seats):
            for position, tile in enumerate([] if building and seat != viewer else self.rows[seat]):
                parts["colors"][line, position, "BW".index(tile.color)] = 1
                parts["face_up"][line, position], parts["entered"][line, position] = tile.face_up, tile.entered / 10
                parts["values"][line, position, tile.value] = tile.face_up or seat == viewer
                parts["wrong"][line, position, list(tile.wrong)] = not tile.face_up
                parts["named"][line, position, list(tile.named)] = not tile.face_up
        if self.hand and (self.mover == viewer or not building):
            parts["hand_color"]["BW".index(self.hand.color)], parts["hand_face_up"][0] = 1, self.hand.face_up
            parts["hand_value"][self.hand.value] = self.hand.face_up or self.mover == viewer
            parts["hand_named"][list(self.hand.named)] = 1
        for tile in self.drawn[viewer]:
            parts["unplaced"]["BW".index(tile.color), tile.value] = tile not in [*self.rows[viewer], self.hand]
        openings = [[tile.color for tile in self.drawn[seat][: self.opening_size]] for seat in seats]
        phases = ["opening_draw", "opening_place", "draw", "guess", "guess_or_stop", "place", "reveal", "over"]
        return parts | {
            "opening_colors": [[colors.count(color) / 4 for color in "BW"] for colors in openings],
            "pool": [len(self.pool[color]) / 13 for color in "BW"],
            "phase": [phase == self.phase for phase in phases],
            "to_move": [seat == self.mover for seat in seats],
            "out": [seat in self.out for seat in seats],
            "streak": [self.streak / 26],
            "points": [self.points[seat] / 40 for seat in seats],
        }

    def unseen_by(self, viewer):
        """The names of the tiles whose values a seat does not know."""
        seen = [tile for seat, tiles in enumerate(self.drawn) for tile in tiles if tile.face_up or seat == viewer]
        return [name for name in every_tile(self.dashes, self.numbers) if name not in [tile.name for tile in seen]]


def match_rewards(points):
    winners = [each == max(points) for each in points]
    if all(winners):
        return [0.0] * len(points)
    return [1 / winners.count(True) if won else -1 / winners.count(False) for won in winners]


def chance_of_row(row, opening):
    """The chance that random placements build this row, by building it again tile by tile."""
    order = sorted(row, key=lambda tile: (tile.entered, tile.rank))
    assert sum(tile.entered == 0 for tile in row) == opening
    chance, built = Fraction(1), []
    for tile in order:
        slots = slots_for(built, tile)
        grown = [each for each in row if each is tile or each in built]
        if grown.index(tile) not in slots:
            return 0
        chance, built = chance / len(slots), grown
    return chance


def row_fillings(row, unseen, opening, bluff_weight):
    """Every way to give a row's hidden tiles unseen values, as (their names, weight)."""
    hidden = {color: [tile for tile in row if not tile.face_up and tile.color == color] for color in "BW"}
    values = {color: [tile_of(name).value for name in unseen if name[0] == color] for color in "BW"}
    for blacks in permutations(values["B"], len(hidden["B"])):
        for whites in permutations(values["W"], len(hidden["W"])):
            given = dict(zip(hidden["B"] + hidden["W"], blacks + whites, strict=True))
            ranks = [(given.get(tile, tile.value), tile.color) for tile in row if given.get(tile, tile.value) != DASH]
            if ranks == sorted(ranks) and not any(value in tile.wrong for tile, value in given.items()):
                filled = [Tile(tile.color, given.get(tile, tile.value), entered=tile.entered) for tile in row]
                bluffs = sum(value in tile.named for tile, value in given.items())
                names = {position: filled[position].name for position, tile in enumerate(row) if tile in given}
                yield names, float(chance_of_row(filled, opening)) * bluff_weight**bluffs


def enumerated_belief(game, viewer, bluff_weight=1.0):
    """The odds of every guess, by listing every way to fill the opponents' rows."""
    deals = [({}, 1.0)]
    for target in range(game.players - 1):
        row = game.rows[(viewer + 1 + target) % game.players]
        fillings = list(row_fillings(row, game.unseen_by(viewer), game.opening_size, bluff_weight))
        deals = [
            (deal | {(target, position): name for position, name in names.items()}, weight * more)
            for deal, weight in deals
            for names, more in fillings
            if set(deal.values()).isdisjoint(names.values())
        ]
    odds = Counter()
    for deal, weight in deals:
        for spot, name in deal.items():
            odds[*spot, tile_of(name).value] += weight
    belief = np.zeros((game.players - 1, 13, 13))
    for guess, weight in odds.items():
        belief[guess] = weight
    return belief / sum(weight for _, weight in deals)
