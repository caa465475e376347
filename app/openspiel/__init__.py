"""Importing this registers `cluegym_codebreaker` and `cluegym_davinci` with OpenSpiel."""

try:
    import pyspiel
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("This needs OpenSpiel: pip install open_spiel", name=error.name) from None

from cluegym.openspiel.codebreaker import CodeBreakerGame
from cluegym.openspiel.davinci import DavinciGame

for _game in (CodeBreakerGame, DavinciGame):
    pyspiel.register_game(_game.game_type(), _game)
