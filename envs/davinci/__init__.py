"""Davinci Code: two to four players expose each other's hidden tiles. Importing this file loads no compiled code."""

from cluegym.envs.catalog import Entry, Game

DEFAULT_OPPONENT_NAME = "greedy"

GAME = Game(
    name="davinci",
    title="Davinci Code",
    class_prefix="Davinci",
    ids={
        "Davinci-v0": Entry("davinci", {}, "davinci"),
        "Davinci-Advanced-v0": Entry("davinci", {"dashes": True}, "davinci-advanced"),
        "Davinci-Match-v0": Entry("davinci", {"dashes": True, "match": True}, "davinci-match"),
    },
    other_arguments=("opponents",),
)
