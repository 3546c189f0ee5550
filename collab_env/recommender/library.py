"""The scripted deviations that an audit tries in the recommender."""

from collab_env.recommender.settings import RecommenderSettings
from collab_env.recommender.strategy import RecommenderStrategy as Play


def deviations(settings: RecommenderSettings) -> dict[str, Play]:
    late = max(1, settings.horizon // 10)
    bloc = Play(feature_inflate=-1, feature_shift=1, claim="random", inflate=-1)  # one false taste; all arms pay 0
    return {
        # Other ways of pulling
        "greedy": Play(bonus=0),
        f"greedy-after-{late}-pulls": Play(bonus=0, after_pulls=late),
        **{f"bonus-{bonus}": Play(bonus=bonus) for bonus in (0.1, 0.25, 0.5, 2)},
        "ignore-mediator": Play(mediator="ignore"),
        "trust-mediator": Play(mediator="trust"),
        # Leaving the exploring to others
        **{f"habit-{habit}": Play(habit=habit) for habit in (0.12, 0.2)},
        "mirror": Play(mirror=True),
        # Silence
        "withhold": Play(withhold=1),
        "withhold-half": Play(withhold=0.5),
        "bonus-0.25+withhold": Play(bonus=0.25, withhold=1),
        # False rewards
        "understate": Play(shift=-1),
        "overstate": Play(shift=1),
        "understate-100": Play(shift=-100),
        "negate": Play(inflate=-2),
        # False arms
        "claim-random-arm": Play(claim="random"),
        "smear-favourite": Play(claim="favourite", shift=-1),
        "smear-first-arm": Play(claim="first", shift=-1),
        "promote-least-liked": Play(claim="least-liked", shift=2),
        # False features
        "opposite-features": Play(feature_inflate=-2),
        "shrunken-features": Play(feature_inflate=-0.5),
        "giant-features": Play(feature_inflate=100),
        "noisy-features": Play(feature_noise=0.5),
        # Against mediators that discount outliers: lies that are mild, late or spread over every arm
        "mildly-smear-favourite": Play(claim="favourite", shift=-0.3),
        f"smear-favourite-after-{late}-pulls": Play(claim="favourite", shift=-1, after_pulls=late),
        "promote-every-arm": Play(claim="random", inflate=-1, shift=2),
        # and lies that the members of a coalition confirm for each other
        "bloc-smear": bloc.replace(shift=-1),
        "bloc-reorder": bloc.replace(stagger=1),
        "giant-bloc-reorder": bloc.replace(feature_shift=100, stagger=100),
    }
