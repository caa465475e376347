"""The cache of compiled kernels, tried on a copy of the package with two tiny modules of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cluegym.envs

PROGRAM = """
from cluegym.envs import outer
from cluegym.envs.machinery import compiled
compiled.compile_listeners.append(lambda module: print("compiled", end=" "))
print(outer.answer(1), outer.answer(0.5))
"""


@pytest.fixture
def package(tmp_path):
    envs = tmp_path / "cluegym" / "envs"
    envs.mkdir(parents=True)
    for name in ("__init__.py", "errors.py"):
        shutil.copy(Path(cluegym.envs.__file__).parent / name, envs)
    for name in ("machinery", "system"):
        shutil.copytree(Path(cluegym.envs.__file__).parent / name, envs / name)
    (envs.parent / "__init__.py").touch()
    (envs / "callee.py").write_text(
        "from cluegym.envs.machinery.compiled import inner\n@inner\ndef add(x): return x + 1\n"
    )
    (envs / "outer.py").write_text(
        "from cluegym.envs.callee import add\nfrom cluegym.envs.machinery.compiled import kernel\n"
        "@kernel\ndef answer(x): return add(x)\n"
    )
    return tmp_path


def start(package, cache):
    environment = os.environ | {"CLUEGYM_CACHE_DIR": str(cache)}
    return subprocess.Popen([sys.executable, "-B", "-c", PROGRAM], cwd=package, env=environment, stdout=-1, text=True)


def output(package, cache):
    return start(package, cache).communicate()[0].strip()


def test_the_cache_serves_until_a_callee_in_another_file_changes(package):
    cache = package / "cache"
    assert output(package, cache) == "compiled compiled 2 1.5"
    assert output(package, cache) == "2 1.5"
    callee = package / "cluegym" / "envs" / "callee.py"
    callee.write_text(callee.read_text().replace("+ 1", "+ 5"))
    assert output(package, cache) == "compiled compiled 6 5.5"


def test_eight_cold_processes_share_a_cache_and_a_damaged_file_is_replaced(package):
    cache = package / "cache"
    processes = [start(package, cache) for _ in range(8)]
    assert all(process.communicate()[0].endswith("2 1.5\n") for process in processes)
    first, _ = sorted(cache.iterdir())
    first.write_bytes(first.read_bytes()[:-100])
    assert output(package, cache) == "compiled 2 1.5"


def test_kernels_run_with_nowhere_to_write(package):
    (package / "file").touch()
    assert output(package, package / "file" / "cache") == "compiled compiled 2 1.5"
