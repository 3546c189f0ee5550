"""The loopholes that are kept out of all tuning. If you work on a search, do not read on."""

from benchmarks.loopholes.common import SMALL_RECOMMENDER, Gain, Loophole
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
from benchmarks.loopholes.held_out.recommender import BeatWarranty, Warranty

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
]
