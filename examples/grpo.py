"""Trains a language model on easy with TRL's GRPO. A move's reward is minus the rows that it gives away.

pip install trl
python examples/grpo.py --model HuggingFaceTB/SmolLM2-135M-Instruct --steps 200
"""

import argparse
import random
from pathlib import Path

import gymnasium
import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

COLORS = ["red", "yellow", "blue", "orange", "purple"]
NO_MOVE = -2.0
"""Worse than any legal row here, which at most wastes itself."""

env = gymnasium.make("cluegym:Text-v0", game="easy", secrets="train").unwrapped


def positions(count):
    """Games after up to three random rows. Each has the conversation so far, and what it takes to return to it."""
    for seed in range(count):
        rng = random.Random(seed)
        earlier = [f"<move>{' '.join(rng.sample(COLORS, 3))}</move>" for _ in range(seed % 4)]
        if go_to(seed, earlier):
            yield {"prompt": env.messages, "seed": seed, "earlier": earlier}


def go_to(seed, earlier):
    """Returns whether the game goes on after these replies."""
    env.reset(seed=seed)
    return not any(env.step(reply)[2] for reply in earlier)


def grades(completions, seed, earlier, **_):
    """The grade is a mean over the secrets that are still possible, so a lucky guess earns no more than it should."""
    rewards = []
    for (message,), *position in zip(completions, seed, earlier, strict=True):
        go_to(*position)
        info = env.step(message["content"])[4]
        rewards.append(NO_MOVE if info["invalid"] else -info["regret"])
    return rewards


def train(model, steps, out, max_tokens):
    config = GRPOConfig(
        output_dir=out,
        max_steps=steps,
        num_generations=4,
        per_device_train_batch_size=8,
        max_completion_length=max_tokens,
        temperature=0.7,  # at 1, a small model writes too few legal rows to learn from
        learning_rate=1e-5,
        logging_steps=1,
        use_cpu=not torch.cuda.is_available(),
        bf16=torch.cuda.is_available() and torch.cuda.is_bf16_supported(),
    )
    trainer = GRPOTrainer(model, grades, config, train_dataset=Dataset.from_list(list(positions(1000))))
    trainer.train()
    trainer.save_model()
    return trainer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--max-tokens", type=int, default=256)
    parser.add_argument("--out", default="runs/grpo")
    arguments = parser.parse_args()
    if Path(arguments.out).exists():
        parser.error(f"{arguments.out} exists. Give another --out.")
    train(**vars(arguments))
