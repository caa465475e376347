# A small game for two, learned in every seat and picked by exact exploitability
env: Davinci-v0
options: {numbers: 3, opening_tiles: 2}
steps: 600_000
every_seat: true
n_epochs: 1
ent_coef: 0.2  # well above the default, so that the strategy stays mixed while it settles
gamma: 1.0
checkpoints: 10
