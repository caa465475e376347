"""Does a policy learn the game, or the secrets that it met? Train on four fifths of them, and score on the rest."""

import tempfile

import cluegym

with tempfile.TemporaryDirectory() as folder:
    run = cluegym.train("codebreaker-easy", folder, steps=200_000, overrides={"secrets": "train"}, progress=False)
    agents = {"learner": run, "entropy": "entropy"}
    reports = {part: cluegym.evaluate("easy", agents, secrets=part) for part in ("train", "test")}

# One part may be harder than the other for anyone, so the learner is measured against a baseline that knows neither.
for part, report in reports.items():
    rows, gap = report["learner"].mean_rows, report.compare("learner", "entropy").difference
    print(f"{part}: {report['learner'].games} secrets, {rows:.3f} rows, {gap:+.3f} against entropy")
