"""The PettingZoo parallel environment: one world, with every agent in the caller's hands."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from collab_env.core.compiled.control import DONE, REPORT
from collab_env.core.engine import Engine
from collab_env.core.game import Game
from collab_env.core.policy import LEARNER
from collab_env.core.utility import enter_losses
from collab_env.envs import spaces as game_spaces
from collab_env.envs.episodes import NOT_RUNNING, WorldCounter
from collab_env.envs.observer import Observer
from collab_env.envs.render import RENDER_MODES, check_render_mode, render
from collab_env.errors import InputError

PerAgent = dict[str, Any]


class CollabEnv(ParallelEnv):
    """Every agent stays live and observes at every step. The actions of agents who wait are ignored."""

    def __init__(self, game: Game, render_mode: str | None = None, origin: Any = None) -> None:
        self.origin = origin  # for the spaces of a wrapper to pass on to a trained model
        self.game, self.render_mode = game, check_render_mode(render_mode)
        self.metadata = {
            "name": game.env_name,
            "render_modes": RENDER_MODES,
            "is_parallelizable": True,
            "render_fps": 8,
        }
        self.possible_agents = [f"agent_{number}" for number in range(game.settings.n_agents)]
        self.agents: list[str] = []
        self.engine = game.engine([LEARNER] * game.settings.n_agents)
        self.state_space = game_spaces.finite_box(self.state().shape)
        self._observation_space = game_spaces.observation_space(self.engine)
        self._action_spaces: dict[str, spaces.Dict] = {}  # one each, so that they can be seeded apart
        self._worlds = WorldCounter()
        self._no_reward = dict.fromkeys(self.possible_agents, 0.0)
        self._no_losses = dict.fromkeys(game.terms, 0.0)
        self._not_over = dict.fromkeys(self.possible_agents, False)
        self._acting: Sequence[int] = ()
        self._observations: PerAgent = {}
        self._observer = Observer(self.engine, self.possible_agents, self._observation_space)

    def observation_space(self, agent: str) -> spaces.Dict:
        return self._observation_space

    def action_space(self, agent: str) -> spaces.Dict:
        if agent not in self._action_spaces:
            self._action_spaces[agent] = game_spaces.action_space(self.game)
        return self._action_spaces[agent]

    @property
    def observation_spaces(self) -> dict[str, spaces.Space]:  # type: ignore[override]
        return {agent: self.observation_space(agent) for agent in self.possible_agents}

    @property
    def action_spaces(self) -> dict[str, spaces.Space]:  # type: ignore[override]
        return {agent: self.action_space(agent) for agent in self.possible_agents}

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[PerAgent, PerAgent]:
        self.engine.reset(*self._worlds.take(seed, options))
        self.agents = []
        self.engine.advance()
        self.agents = self.possible_agents.copy()
        self._acting = self.engine.acting(0)
        self._observations = self._observer.everyone(afresh=True)
        return self._observations.copy(), {agent: self._no_losses.copy() for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        engine, names, acted = self.engine, self.possible_agents, self._acting
        if not self.agents:
            raise InputError(NOT_RUNNING)
        if type(actions) is not dict and not isinstance(actions, Mapping):
            raise InputError(f"step() takes a dict of actions by agent, not {actions!r:.60}.")
        # Submitting fills only the engine's inbox, so a refusal changes nothing.
        all_acted = len(acted) == len(names)
        if not (all_acted and engine.submit_if_plain(0, list(map(actions.get, names)))):
            for agent in acted:
                self.submit(agent, actions.get(names[agent]))
        state = engine.state.arrays
        were_reporting = state["phase"].item() == REPORT
        live, self.agents = self.agents, []  # if the mechanism raises, the step is half done, so the episode ends
        engine.advance()
        is_over = state["status"].item() == DONE
        self._acting = engine.acting(0)

        rewards = self._no_reward.copy()
        infos = rewards.copy() if all_acted else {name: self._no_losses.copy() for name in names}
        first, count = acted[0], len(acted)
        enter_losses(names[first : first + count], engine.collect_one(0, first, count), rewards, infos)

        if is_over or all_acted:
            self._observations = self._observer.everyone(were_reporting)
        else:
            for agent in {*acted, *self._acting}:
                self._observations[names[agent]] = self._observer.one(names[agent], agent)
        if not is_over:
            self.agents = live
        if self.render_mode == "human":
            self.render()
        terminations = dict.fromkeys(names, True) if is_over else self._not_over.copy()
        return self._observations.copy(), rewards, terminations, self._not_over.copy(), infos

    def must_act(self, agent: int) -> bool:
        return agent in self._acting

    def submit(self, agent: int, action: Any) -> None:
        name = self.possible_agents[agent]
        if action is None:
            raise InputError(f"There is no action for {name}, who must act at this step.")
        self.engine.submit_one(0, agent, action, name)

    def state(self) -> np.ndarray:
        """The whole world, hidden truth included, as one vector. It is for centralised critics, not for agents."""
        return states_of(self.engine)[0]

    def render(self) -> str | np.ndarray | None:
        return render(self.engine, self.render_mode)


def states_of(engine: Engine) -> np.ndarray:
    fields = [engine.state[name].reshape(engine.n_worlds, -1) for name in engine.game.state_fields]
    return np.concatenate(fields, axis=1, dtype=np.float64)
