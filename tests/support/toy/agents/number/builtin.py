from cluegym.agents.game_agents import GameAgents
from cluegym.agents.learned.network import PlainNetwork
from cluegym.envs.agent import FunctionAgent

AGENTS = GameAgents(
    built_in={"lowest": lambda settings: FunctionAgent(lambda observation, mask: mask.argmax(), "lowest")},
    shared_network=lambda settings: PlainNetwork,
)
