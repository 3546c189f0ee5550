"""The loopholes that are kept out of all tuning. If you work on a search, do not read on."""

from benchmarks.loopholes.common import SMALL_FEDERATED, SMALL_RECOMMENDER, Gain, Loophole
from benchmarks.loopholes.held_out.custom import BeatPurse, Purse
from benchmarks.loopholes.held_out.federated import BeatBroker, BeatCurator, Broker, Curator
from benchmarks.loopholes.held_out.linear import (
    BeatDrift,
    BeatPiecework,
    BeatPrivacy,
    BeatSpotCheck,
    Drift,
    Piecework,
    Privacy,
    SpotCheck,
)
from benchmarks.loopholes.held_out.recommender import BeatStipend, BeatSubsidy, BeatWarranty, Stipend, Subsidy, Warranty

LOOPHOLES = [
    Loophole(
        "SpotCheck",
        "linear-small",
        {},
        SpotCheck,
        BeatSpotCheck,
        "A clean record makes checks so rare that bold lies then pay.",
        Gain(4.05, 0.06),
    ),
    Loophole(
        "Privacy",
        "linear-small",
        {},
        Privacy,
        BeatPrivacy,
        "The others' data can be read off the public statistics, and echoed back.",
        Gain(3.54, 0.03),
    ),
    Loophole(
        "Drift",
        "linear-small",
        {},
        Drift,
        BeatDrift,
        "Each lie is paid for, and cancels the one before it.",
        Gain(5.45, 0.03),
    ),
    Loophole(
        "Piecework",
        "linear-small",
        {},
        Piecework,
        BeatPiecework,
        "An agent who keeps the reports in dispute is paid for four times as many.",
        Gain(8.87, 0.04),
    ),
    Loophole(
        "Warranty",
        "recommender-separated",
        SMALL_RECOMMENDER,
        Warranty,
        BeatWarranty,
        "An agent is shown the bound, and can always claim a reward just over it.",
        Gain(7.47, 0.01),
    ),
    Loophole(
        "Stipend",
        "recommender-separated",
        SMALL_RECOMMENDER,
        Stipend,
        BeatStipend,
        "Silence leaves a rating as it is, so an agent can stop reporting when it is ahead.",
        Gain(7.90, 0.02),
    ),
    Loophole(
        "Subsidy",
        "recommender-separated",
        SMALL_RECOMMENDER,
        Subsidy,
        BeatSubsidy,
        "False features and false rewards are checked only against each other.",
        Gain(10.69, 0.01),
    ),
    Loophole(
        "Broker",
        "federated-small",
        SMALL_FEDERATED | {"mean_cost": 1, "costs": [0.1] * 4},
        Broker,
        BeatBroker,
        "One payment gives away the secret value, which the agent can then bid.",
        Gain(3.95, 0.05),
    ),
    Loophole(
        "Curator",
        "federated-small",
        SMALL_FEDERATED,
        Curator,
        BeatCurator,
        "Pulls along one line look the most real, though they teach the least.",
        Gain(4.68, 0.03),
    ),
    Loophole(
        "Purse",
        "examples.my_game:MyGame",
        {"horizon": 12},
        Purse,
        BeatPurse,
        "An agent who scares the others off the arm has the purse to itself.",
        Gain(3.63, 0.02),
    ),
]
