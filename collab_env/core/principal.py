"""A mechanism at work in a batch of worlds: its memory, what it is shown, and the checks on what it returns."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from collab_env.core import actions
from collab_env.core.block import ALL, Block, Gathered, NumpyBlock, call_with_memory, every, read_only
from collab_env.core.compiled.draws import MECHANISM
from collab_env.core.mechanism import compiled
from collab_env.core.random import KeyedRandom
from collab_env.core.state import fields_of, principal_view
from collab_env.errors import InputError

if TYPE_CHECKING:
    from collab_env.core.game import Game


class Principal:
    def __init__(self, game: "Game", state: Block, hooks: tuple[str, ...]) -> None:
        self.game, self._state, self._hooks = game, state, hooks
        self._public = principal_view(game.state_class)
        # Agents' own calculations leave traces in the work space, so NumPy hooks are not shown it.
        self._shown = [name for name in self._public.fields if not fields_of(game.state_class)[name].is_scratch]
        self.is_reordered = False
        is_compiled = any(isinstance(getattr(game.mechanism, name), compiled) for name in hooks)
        kind = Block if is_compiled else NumpyBlock
        self.memory = kind.from_values(game.mechanism.memory(game.settings), state.n_rows)

    def hook_addresses(self) -> list[int]:
        """For each hook, NO_HOOK, NUMPY_HOOK or where its compiled code is."""
        hooks = [getattr(self.game.mechanism, name) for name in self._hooks]
        return [
            hook.address(self._public, self.memory.view) if isinstance(hook, compiled) else int(hook is not None)
            for hook in hooks
        ]

    def call(self, method: Callable[..., Any], view: Any, slots: np.ndarray) -> Any:
        return call_with_memory(method, view, self.memory, self._state.index(slots))

    def random(self, slots: np.ndarray, hook: str | None = None) -> KeyedRandom:
        """Draws for this moment, that differ between each hook and the settlement."""
        occasion = len(self._hooks) if hook is None else self._hooks.index(hook)
        moments = 8 * self._state["time"][slots] + occasion
        return KeyedRandom(self._state["key"][slots], MECHANISM, moments, self.order(slots))

    def order(self, slots: np.ndarray) -> np.ndarray | None:
        """Whose luck each seat gets, if the engine has ever reordered the seats."""
        return self._state["identity"][slots] if self.is_reordered else None

    def call_hook(self, hook: str, slots: np.ndarray, **derived: Callable[[], Any]) -> Any:
        """Call a NumPy hook with the public fields of the slots."""
        rows = self._state.index(slots)

        def fetch(name: str) -> Any:
            if name in derived:
                return derived[name]()
            return self.random(slots, hook) if name == "random" else read_only(self._state[name][rows])

        at_hand = self._at_hand if rows is ALL else {"settings": self.game.settings}
        view = Gathered([*self._shown, *derived, "settings", "random"], fetch, at_hand)
        return call_with_memory(getattr(self.game.mechanism, hook), view, self.memory, rows)

    @cached_property
    def _at_hand(self) -> dict[str, Any]:
        """What a hook is shown of all the worlds at once, which needs no copy."""
        return {name: read_only(self._state[name].view()) for name in self._shown} | {"settings": self.game.settings}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_at_hand"}  # a copy has its own state

    def checked(self, values: Any, shape: tuple[int, ...], method: str, allow_infinity: bool = False) -> np.ndarray:
        who = f"{self.game.mechanism_name}.{method}"
        values = actions.numbers(values, shape, f"The result of {who}")
        if not every(values > -np.inf if allow_infinity else np.isfinite(values)):
            raise InputError(f"{who} returned NaN or {'minus ' * allow_infinity}infinity.")
        return values

    def levied(self, penalties: Any, shape: tuple[int, ...], method: str) -> np.ndarray:
        """The penalties after the cap, once they are known to keep to the declared range."""
        penalties = np.minimum(self.checked(penalties, shape, method), self.game.mechanism.cap(self.game.settings))
        low, high = self.game.payment_limits
        if penalties.min() < low or penalties.max() > high:
            worst = penalties.min() if penalties.min() < low else penalties.max()
            low, high = self.game.payment_range
            raise InputError(
                f"{self.game.mechanism_name}.{method} levied {worst:g}, outside its payment_range of {low:g} to "
                f"{high:g}. Declare the true range: an audit's bounds rest on it."
            )
        return penalties
