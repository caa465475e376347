import pytest

from cluegym.evaluation import evaluate
from cluegym.training import scoring, trainer
from cluegym.training.sweeps import report


@pytest.fixture
def unscored(monkeypatch):
    """Leaves out the baselines and the pictures, which take most of a tiny run's time."""
    monkeypatch.setattr(
        scoring,
        "evaluate",
        lambda env, agents, games, options: evaluate(env, agents[0], games=games and 20, options=options),
    )
    monkeypatch.setattr(scoring, "curve_marks", lambda recipe: {})
    monkeypatch.setattr(trainer, "plot_curves", lambda *_: None)
    monkeypatch.setattr(report, "_plot", lambda *_: None)
