"""The baselines that play a secret that is still possible.

If someone else has begun a row that no such secret fits, they finish it as the highest secret ends.
"""

import numpy as np

from cluegym.envs.agent import Agent
from cluegym.envs.codebreaker.view import CodeBreakerView


class FirstAgent(Agent):
    """Plays the lowest secret that is still possible."""

    name = "first"
    deterministic = True

    def act(self, view: CodeBreakerView) -> np.ndarray:
        return view.actions_for(view.settings.rules.secrets[view.possible_secrets(np.zeros(len(view)))])


class ConsistentAgent(Agent):
    """Plays a random secret that is still possible. Drawing anew for each peg leaves them all equally likely."""

    name = "consistent"
    deterministic = False

    def act(self, view: CodeBreakerView) -> np.ndarray:
        return view.actions_for(view.settings.rules.secrets[view.possible_secrets(view.fractions)])
