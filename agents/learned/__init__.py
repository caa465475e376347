"""Agents that play a learned policy, and the files that hold one. These modules import torch."""
