"""Keyed randomness: a draw is a hash of (key, stream, agent, index), so none depends on what was drawn before."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from collab_env.core.compiled.jit import kernel, rule, slow_rule
from collab_env.core.compiled.lanes import INDEX, Numbers, runs, spread, which
from collab_env.core.compiled.views import WORD

# Streams. Each kind of draw has its own.
TRUTH, ARMS, NOISE, ARRIVALS, CHANNEL, PRIVATE, MECHANISM, POLICY, EXPLORE, DISGUISE, MIXTURE = range(11)

U = np.uint64
STEP = U(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


@rule
def _scramble(bits: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> U(30))) * U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> U(27))) * U(0x94D049BB133111EB)
    return bits ^ (bits >> U(31))


@rule
def _hash(key: int, stream: int, agent: int, index: int) -> np.uint64:
    return _scramble(_scramble(U(key) + (U(agent) * U(16) + U(stream)) * STEP) + U(index) * STEP)


@rule
def _fraction(bits: np.uint64) -> float:
    return (np.int64(bits >> U(12)) + 0.5) * 2.0**-52


@rule
def uniform(key: int, stream: int, agent: int, index: int) -> float:
    """Uniform on the open interval (0, 1)."""
    return _fraction(_hash(key, stream, agent, index))


@intrinsic
def _short_hashes(_: Any, base: Any, offset: Any, run: Any) -> Any:
    """A 32-bit multiply-and-shift hash of each index. Numba widens all arithmetic to 64 bits, which is slow in SIMD."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, numbers = ir.VectorType(INDEX, run.width), Numbers(run.width).stored
        given = args[0], builder.lshr(args[0], WORD(32)), builder.add(args[1], builder.extract_value(args[2], 0))
        low, high, start = (spread(builder, builder.trunc(each, INDEX), run.width) for each in given)
        bits = builder.add(low, builder.mul(builder.add(start, words([*range(run.width)])), words(0x61C88647)))
        for shift, key, multiplier in ((16, words(0), 0x21F0AAAD), (15, high, 0x735A2D97), (15, words(0), 1)):
            bits = builder.xor(builder.xor(bits, key), builder.lshr(bits, words(shift)))
            bits = builder.mul(bits, words(multiplier))
        return builder.sitofp(bits, numbers)

    return Numbers(run.width)(types.uint64, types.int64, run), generate


@rule
def symmetric(key: int, stream: int, index: int, scale: float, offset: int, run: Any) -> Any:
    """A run of values uniform on ±scale, from `offset` on. Drawing is much of a step, so each takes just 32 bits."""
    return _short_hashes(_hash(key, stream, 0, index), offset, run) * (scale * 2.0**-31)


def _ziggurat_edges(layers: int, tail: float) -> np.ndarray:
    """The half-widths of equal-area layers under exp(−x²/2), from the base up (Marsaglia and Tsang, 2000)."""
    height = math.exp(-(tail**2) / 2)
    area = tail * height + math.sqrt(math.pi / 2) * math.erfc(tail / math.sqrt(2))
    edges = [area / height, tail]
    while len(edges) < layers:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    return np.array([*edges, 0.0])


TAIL = 3.6541528853610088  # where the base of a 256-layer ziggurat ends
EDGES = _ziggurat_edges(256, TAIL)


@rule
def _point_in_layer(bits: np.uint64) -> tuple[int, float]:
    layer = bits & U(255)
    return layer, (2 * _fraction(bits) - 1) * EDGES[layer]  # type: ignore[return-value]


@rule
def _normal_from_core(bits: np.uint64) -> float:
    """The draw, if it falls inside its layer's inner rectangle. Otherwise NaN."""
    layer, x = _point_in_layer(bits)
    return x if abs(x) < EDGES[layer + U(1)] else math.nan


@rule
def normal(key: int, stream: int, agent: int, index: int) -> float:
    bits = _hash(key, stream, agent, index)
    x = _normal_from_core(bits)
    return _normal_from_edge(bits) if math.isnan(x) else x


@rule
def fill_normal(key: int, stream: int, agents: np.ndarray, index: int, out: np.ndarray) -> None:
    """`normal` for each agent. The first loop has no branch, so it runs in vector registers."""
    for i in range(len(out)):
        out[i] = _normal_from_core(_hash(key, stream, agents[i], index))
    for run in runs(len(out)):
        for i in which(run, out[run] != out[run]):
            out[i] = _normal_from_edge(_hash(key, stream, agents[i], index))


@slow_rule
def _normal_from_edge(bits: np.uint64) -> float:
    """The one draw in seventy that falls outside its layer's inner rectangle."""
    while True:
        layer, x = _point_in_layer(bits)
        outer, inner = EDGES[layer], EDGES[layer + U(1)]
        if abs(x) < inner:
            return x
        bits = _scramble(bits + STEP)
        while layer == 0:
            excess = -math.log(_fraction(bits)) / TAIL
            bits = _scramble(bits + STEP)
            if -2 * math.log(_fraction(bits)) > excess * excess:
                return math.copysign(TAIL + excess, x)
            bits = _scramble(bits + STEP)
        low, high = math.exp(-outer * outer / 2), math.exp(-inner * inner / 2)
        if low + _fraction(bits) * (high - low) < math.exp(-x * x / 2):
            return x
        bits = _scramble(bits + STEP)


@kernel
def fill_rows(keys: np.ndarray, stream: int, call: int, moments: np.ndarray, is_normal: bool, out: np.ndarray) -> None:
    """One row of draws per key."""
    for row in range(out.shape[0]):
        key: Any = np.int64(_hash(keys[row], stream, call, moments[row]))
        for i in range(out.shape[1]):
            out[row, i] = normal(key, stream, call, i) if is_normal else uniform(key, stream, call, i)
