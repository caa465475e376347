"""Writes a release's files and interface into a new folder. Run it once, with that release installed:

PYTHONPATH=tests/support python tests/releases/freeze.py tests/releases/COMMIT
"""

import json
import os
import shutil
import sys
from pathlib import Path

import released
from sb3_contrib import MaskablePPO

import cluegym
from cluegym.agents import CodeBreakerPolicy, save_policy
from cluegym.training import make_vec_env

SMALL = {"n_envs": 16, "n_steps": 16, "batch_size": 64, "width": 4, "checkpoints": 2, "eval_games": 20}


def write_files():
    cluegym.train("codebreaker-easy", "codebreaker-run", steps=8192, overrides=SMALL, progress=False)
    cluegym.train("davinci-self-play", "davinci-run", steps=8192, overrides=SMALL, progress=False)
    cluegym.sweep("codebreaker-easy", "sweep", seeds=1, vary={"gamma": [0.8, 0.9]}, steps=8192, overrides=SMALL)
    env = make_vec_env("easy", 16, seed=0)
    model = MaskablePPO(CodeBreakerPolicy, env, n_steps=16, learning_rate=6e-3, policy_kwargs={"width": 4}, seed=0)
    model.learn(8192).save("model.zip")
    save_policy(model, "policy.safetensors")
    cluegym.solve("easy", save="strategy.json.gz", json="solved.json")
    cluegym.evaluate("easy", ["first", "minimax"], explain=2, json="codebreaker.json")
    cluegym.evaluate("medium", "consistent", games=5, record="codebreaker.jsonl")
    cluegym.evaluate("davinci", "expert", games=6, options={"players": 3}, json="davinci.json", record="davinci.jsonl")
    cluegym.tournament("davinci-match", ["greedy", "expert"], games=2, json="tournament.json", record="match.jsonl")
    for log in list(Path("sweep").rglob("tensorboard")):
        shutil.rmtree(log)
    for number, log in enumerate(list(Path().rglob("events.out.*"))):  # its name holds the machine's
        log.rename(log.with_name(f"events.out.tfevents.{number}"))
    for extra in [*Path().rglob("*.png"), *Path().rglob(".lock")]:
        extra.unlink()


def promises():
    saved = ("codebreaker-run", "policy.safetensors", "model.zip", "sweep/gamma=0.8/seed-0")
    return {
        "signatures": {name: released.signatures(name) for name in released.public_names()},
        "flags": released.flags(),
        "env_ids": released.env_ids(),
        "env_arguments": {env_id: released.env_arguments(env_id) for env_id in released.env_ids()},
        "aec_ids": released.aec_ids(),
        "routes": released.routes("codebreaker.jsonl"),
        "digests": {case: released.seeded_digest(case) for case in released.SEEDED},
        "total_rows": {name: cluegym.evaluate("easy", name)[0].total_rows for name in saved},
    }


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    write_files()
    Path("promises.json").write_text(json.dumps(promises()) + "\n")
