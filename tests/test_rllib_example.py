import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[1] / "examples" / "rllib_davinci.py"


@pytest.mark.skipif(not all(map(find_spec, ["ray", "tree", "lz4", "ormsgpack"])), reason="needs RLlib's dependencies")
@pytest.mark.slow
def test_the_rllib_example_trains_three_seats_without_a_masked_move(tmp_path):
    """Its env and the harness both raise on one, and a new policy without its mask would play one at once."""
    arguments = ["--players", "3", "--iterations", "2", "--steps", "1024", "--games", "12"]
    done = subprocess.run([sys.executable, EXAMPLE, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "2,048 moves" in done.stdout
    assert "After: wins" in done.stdout
