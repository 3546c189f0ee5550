"""The linear game's entry in the catalog."""

from collab_env.core.catalog import Listing, Scenario, Shipped, sizes

_HOME = "collab_env.linear.mechanisms"

LISTING = Listing(
    name="linear",
    target="collab_env.linear.game:LinearGame",
    env_id="LinearBandit-v0",
    scenarios={
        "linear-small": Scenario("Quick to audit", sizes(4, 10, 4, 256)),
        "linear-dilemma": Scenario(
            "Fixed arms, so someone must explore", sizes(8, 10, 4, 2048, arms="fixed", noise_var=1, trigger="pooled")
        ),
        "linear-synthetic": Scenario("The MONPEN paper's Appendix H", sizes(10, 400, 50, 4096)),
        "linear-movielens": Scenario("The MONPEN paper's Section 4", sizes(10, 1682, 100, 4096, source="ratings")),
    },
    mechanisms={
        "monpen": Shipped(f"{_HOME}.monpen:Monpen", "The published fine for disagreeing with the others"),
        "monpen-calibrated": Shipped(
            f"{_HOME}.monpen:CalibratedMonpen", "MONPEN with the standard normal z of its Lemma 5"
        ),
        "scored": Shipped(
            f"{_HOME}.scored:Scored", "Less exploring, and zero-sum wagers on whose report predicts best"
        ),
        "screened": Shipped(
            f"{_HOME}.screened:Screened", "For fresh arms: little exploring, and fines for implausible reports"
        ),
        "none": Shipped(f"{_HOME}.protocol:LinearMechanism", "Sharing with no penalty"),
    },
    brief=("linear-small", {}),
)
