"""How often is an audit wrong? Audit the games of controls.py, whose true gains are known exactly, and count.

python -m measurements.error_rates [--audits 50] [--jobs 2] [--only CONTROL ...] [--every-search]
"""

import argparse
from typing import NamedTuple

import joblib
import numpy as np

import collab_env
from measurements import controls


class Size(NamedTuple):
    label: str
    n: int  # a rare event has a chance from 0.3/n to 3/n
    options: dict


class Outcome(NamedTuple):
    verdict: str
    naive_verdict: str | None = None  # of Student's intervals on the same pairs, with Bonferroni's correction
    bounds_held: bool | None = None  # those of every deviation, and the ceiling
    estimate_held: bool | None = None


def fixed(episodes: int) -> Size:
    return Size(f"{episodes:,} episodes", min(episodes, 2_000), {"episodes": episodes})


def budgeted(budget: float, n: int = 2_000) -> Size:
    return Size(f"budget {budget:g}", n, {"budget": budget})


FEW, SMALL, DEFAULT = fixed(500), budgeted(0.02), budgeted(1)
EVERY_SEARCH = {"search": ["scripted", "cma", "plan", "ppo"], "search_budget": 0.005}
TIGHT = budgeted(0.003, 600)  # it buys about one proof

# Each control, the verdict that is counted, and the sizes at which it is audited.
CONTROLS = {
    controls.tie: ("profitable", (FEW, SMALL)),
    controls.lone_tie: ("profitable", (TIGHT,)),
    controls.trap: ("profitable", (FEW, TIGHT, SMALL)),
    controls.rare_regret: ("profitable", (FEW, SMALL)),
    controls.growing_range: ("profitable", (FEW, SMALL)),
    controls.Probation: ("profitable", (budgeted(0.01, 800),)),
    controls.reverse: ("none-found", (FEW, SMALL)),
    controls.jackpot: ("none-found", (SMALL,)),
    controls.last_seat: ("none-found", (SMALL,)),
    controls.unbounded_tie: ("profitable", (budgeted(0.1),)),
    controls.unbounded_trap: ("profitable", (FEW, budgeted(0.1))),
    controls.unbounded_reverse: ("none-found", (FEW, budgeted(0.25))),
    controls.planted: ("profitable", (DEFAULT,)),
    controls.all_lose: ("none-found", (DEFAULT,)),
}


def audit_once(control, size: Size, seed: int, every_search: bool = False) -> Outcome:
    rng = np.random.default_rng(seed)
    chance, options = 0.3 * 10 ** rng.uniform() / size.n, {"seed": seed, "jobs": 1, **size.options}
    if control is controls.Probation:
        mechanism = control.at_a_loss(chance)
        return Outcome(
            collab_env.audit("linear-small", mechanism, deviations=control.LIAR, **options, **control.SETTINGS).verdict
        )
    mechanism = control(chance, rng)
    options = {"n_agents": mechanism.n_agents} | (EVERY_SEARCH if every_search else {"search": "scripted"}) | options
    result = collab_env.audit(controls.ControlGame, mechanism, **options)
    if every_search:  # what they find is a mixture of the scripted deviations, so the true verdict is the same
        return Outcome(result.verdict)

    def truth(name: str, agent: int) -> float:
        return mechanism.true_gain(int(name.removeprefix("deviation-")), agent)

    def holds(item, gain: float) -> bool:
        return (item.low is None or item.low <= gain + 1e-9) and (item.high is None or gain - 1e-9 <= item.high)

    gains = [truth(item.name, item.agent) for item in result.deviations]
    margins = np.array([(item.gain - result.tolerance, 3.02 * item.se) for item in result.deviations])
    is_gain, is_clear = (margins[:, 0] > margins[:, 1]).any(), (margins.sum(axis=1) <= 0).all()
    return Outcome(
        result.verdict,
        "profitable" if is_gain else "none-found" if is_clear else "inconclusive",
        all(map(holds, result.deviations, gains)) and (result.ceiling is None or max(gains) <= result.ceiling),
        holds(result.estimate, truth(result.estimate.name, result.estimate.agents[0])),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--audits", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--only", nargs="*", choices=[control.__name__ for control in CONTROLS])
    parser.add_argument("--every-search", action="store_true", help="let CMA-ES, plan and PPO add deviations")
    options = parser.parse_args()
    print("| Control | Size | Verdict counted | Audit | t-intervals | All bounds held | Estimate covered |")
    print("|---" * 7 + "|")
    for control, (counted, sizes) in CONTROLS.items():
        if options.every_search and control is controls.Probation:  # its truth is known for one deviation only
            continue
        for size in sizes if control.__name__ in (options.only or [control.__name__]) else ():
            seeds = range(options.first_seed, options.first_seed + options.audits)
            runs = joblib.Parallel(options.jobs)(
                joblib.delayed(audit_once)(control, size, seed, options.every_search) for seed in seeds
            )
            shares = [
                "" if column[0] is None else f"{np.mean([value in (counted, True) for value in column]):.0%}"
                for column in zip(*runs, strict=True)
            ]
            cells = [control.__name__.replace("_", " ").lower(), size.label, f"`{counted}`", *shares]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
