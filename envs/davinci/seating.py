"""Which agent sits where in each game of a batch."""

import numpy as np

from cluegym.envs.agent import Agent
from cluegym.envs.davinci.core.arrays import ASKED
from cluegym.envs.davinci.opponents import Baseline
from cluegym.envs.davinci.settings import DavinciSettings

NOBODY = -1


class Seating:
    def __init__(self, settings: DavinciSettings, size: int) -> None:
        self._settings = settings
        self.roster: list[tuple[Agent, DavinciSettings]] = []
        self.codes = np.array([ASKED], np.int8)
        self.seated = np.full((size, settings.players), NOBODY)
        """Each seat's number in the roster. The caller plays the seats of `NOBODY`."""

    def enrol(self, agent: Agent, settings: DavinciSettings | None = None) -> int:
        """The agent's number. Its views follow its own encoding first, then `settings`: by default the games', with
        the legal mask."""
        settings = (settings or self._settings.replace(mask="legal")).replace(**agent.encoding)
        for number, (known, its_settings) in enumerate(self.roster):
            if known is agent and its_settings == settings:
                return number
        self.roster.append((agent, settings))
        # A subclass may act otherwise, so it is asked. The last code is that of NOBODY.
        self.codes = np.insert(self.codes, -1, agent.code(settings) if type(agent) is Baseline else ASKED)
        return len(self.roster) - 1

    def dismiss_unseated(self) -> None:
        """Forgets the agents that sit nowhere, which renumbers the others."""
        kept = np.unique(self.seated[self.seated != NOBODY])
        self.roster = [self.roster[number] for number in kept]
        self.codes = self.codes[[*kept, NOBODY]]
        self.seated = np.where(self.seated == NOBODY, NOBODY, kept.searchsorted(self.seated))
