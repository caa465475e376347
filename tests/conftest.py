import os
import sys

from hypothesis import HealthCheck, settings

# Tests run side by side, one on each core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# The env checkers try every render mode, and no test should open a window.
sys.modules["tkinter"] = None

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The shipped policies take the longest, so they start first and the other core does the rest meanwhile."""
    items.sort(key=lambda item: item.path.name != "test_trained.py")
