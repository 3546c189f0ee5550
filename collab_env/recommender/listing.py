"""The recommender's entry in the catalog."""

from collab_env.core.catalog import Listing, Scenario, Shipped, sizes

_HOME = "collab_env.recommender.mechanisms"

LISTING = Listing(
    name="recommender",
    target="collab_env.recommender.game:RecommenderGame",
    env_id="Recommender-v0",
    scenarios={
        "recommender-paper": Scenario("The CFUCB paper's Section 8", sizes(200, 20, 5, 1000)),
        "recommender-separated": Scenario(
            "Clear favourites, so regret is bounded", sizes(12, 3, 2, 1000, source="separated")
        ),
        "recommender-movielens": Scenario("Real tastes", sizes(200, 20, 5, 1000, source="ratings")),
    },
    mechanisms={
        "cfucb": Shipped(f"{_HOME}.cfucb:Cfucb", "The published mediator"),
        "least-squares": Shipped(f"{_HOME}.least_squares:LeastSquares", "Pools every report, and believes them all"),
        "robust": Shipped(f"{_HOME}.robust:Robust", "Pools every report, and limits each agent's influence"),
        "discreet": Shipped(f"{_HOME}.discreet:Discreet", "Names one arm, and hears only reports of that arm"),
        "none": Shipped(f"{_HOME}.protocol:Mediator", "No information, which leaves plain UCB"),
    },
    brief=("recommender-separated", {"horizon": 50}),
)
