# Medium, from the odds of the clues. In one position the best row splits the secrets less evenly than another.
# Only returns that are undiscounted and look far ahead show that, since the shaping points the other way.
env: CodeBreaker-Medium-v0
options: {shaping: expected, observation: clues}
steps: 10_000_000
width: 48
n_epochs: 1
learning_rate: 6e-3
ent_coef: 0.12
gamma: 1
gae_lambda: 0.97
vf_coef: 3
checkpoints: 150
