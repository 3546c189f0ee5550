"""The principal of a user's game."""

from typing import Any

from collab_env.core.mechanism import Mechanism, compiled
from collab_env.errors import InputError


class NumpyMechanism(Mechanism):
    """Levies nothing. To levy penalties, define `penalties` and `payment_range`.

    `penalties(view, memory)` runs after every step's reports, and returns (worlds, agents) penalties. The view holds
    the fields of the state that the principal may see, with `settings` and `random`.
    """

    game = "custom"
    hooks = ("penalties",)
    treats_agents_alike = True
    penalties: Any = None

    def payment_range(self, settings: Any) -> tuple[float, float]:
        return 0.0, 0.0

    def check(self, name: str) -> None:
        if isinstance(self.penalties, compiled):
            raise InputError(f"{name}.penalties cannot be compiled in this game: def penalties(self, view, memory).")
