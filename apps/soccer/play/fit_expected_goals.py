"""Fits the model of expected_goals.cpp, and tests it on a competition that it has not seen.

    python3 fit_expected_goals.py shots.csv

The file has a row for each shot of the Wyscout data set (Pappalardo et al., 2019, CC BY 4.0), with
the columns competition, kind, body, x_pct, y_pct and goal. Teams attack towards x_pct = 100.
"""

import argparse
import csv
import itertools
import math
from dataclasses import dataclass

LENGTH, WIDTH, HALF_GOAL = 105.0, 68.0, 3.66
TERMS = ("constant", "per_metre", "per_radian", "header", "free_kick")
NEWTON_STEPS = 8


@dataclass(frozen=True)
class Shot:
    competition: str
    kind: str
    terms: tuple[float, ...]
    scored: bool


def shot_of(row: dict[str, str]) -> Shot:
    ahead = (1 - float(row["x_pct"]) / 100) * LENGTH
    aside = (float(row["y_pct"]) / 100 - 0.5) * WIDTH
    angle = math.atan2(2 * HALF_GOAL * ahead, ahead**2 + aside**2 - HALF_GOAL**2)
    flags = (float(row["body"] != "foot"), float(row["kind"] == "free_kick"))
    terms = (1.0, math.hypot(ahead, aside), angle, *flags)
    return Shot(row["competition"], row["kind"], terms, row["goal"] == "1")


def chance(weights: list[float], shot: Shot) -> float:
    return 1 / (1 + math.exp(-sum(w * x for w, x in zip(weights, shot.terms, strict=True))))


def solve(rows: list[list[float]]) -> list[float]:
    """Gauss-Jordan elimination of a positive definite system, with its right side as a column."""
    for i, pivot in enumerate(rows):
        pivot[:] = [each / pivot[i] for each in pivot]
        for row in rows[:i] + rows[i + 1 :]:
            row[:] = [a - row[i] * b for a, b in zip(row, pivot, strict=True)]
    return [row[-1] for row in rows]


def fit(shots: list[Shot]) -> list[float]:
    """Logistic regression by Newton's method."""
    weights = [0.0] * len(TERMS)
    for _ in range(NEWTON_STEPS):
        system = [[0.0] * (len(TERMS) + 1) for _ in TERMS]
        for shot in shots:
            p = chance(weights, shot)
            for row, x in zip(system, shot.terms, strict=True):
                for j, other in enumerate(shot.terms):
                    row[j] += p * (1 - p) * x * other
                row[-1] += (shot.scored - p) * x
        weights = [w + step for w, step in zip(weights, solve(system), strict=True)]
    return weights


def area_under_curve(results: list[tuple[float, bool]]) -> float:
    """The chance that a goal was rated above a miss; a tie counts as half."""
    pairs, misses_below = 0.0, 0
    for _, tied in itertools.groupby(sorted(results), key=lambda result: result[0]):
        outcomes = [scored for _, scored in tied]
        misses = outcomes.count(False)
        pairs += outcomes.count(True) * (misses_below + misses / 2)
        misses_below += misses
    return pairs / (misses_below * (len(results) - misses_below))


def main() -> None:
    parser = argparse.ArgumentParser(description="Fits and tests the model of expected goals.")
    parser.add_argument("shots")
    parser.add_argument("--test-on", default="England", metavar="COMPETITION")
    arguments = parser.parse_args()
    with open(arguments.shots, newline="", encoding="utf-8-sig") as file:
        shots = [shot_of(row) for row in csv.DictReader(file)]

    training = [shot for shot in shots if shot.competition != arguments.test_on]
    weights = fit([shot for shot in training if shot.kind != "penalty"])
    penalties = [shot.scored for shot in training if shot.kind == "penalty"]
    print(f"fitted on {len(training)} shots")
    for name, weight in zip(TERMS, weights, strict=True):
        print(f"{name} = {weight:.4f}")
    print(f"penalty = {sum(penalties) / len(penalties):.4f}")

    results = [
        (chance(weights, shot), shot.scored)
        for shot in shots
        if shot.competition == arguments.test_on and shot.kind == "open_play"
    ]
    brier = sum((p - scored) ** 2 for p, scored in results) / len(results)
    expected, goals = (sum(column) for column in zip(*results, strict=True))
    print(f"tested on {len(results)} shots in open play: {expected:.0f} expected, {goals} goals")
    print(f"AUC {area_under_curve(results):.3f}, Brier score {brier:.4f}")


if __name__ == "__main__":
    main()
