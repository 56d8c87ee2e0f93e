"""`noise` and `delay`: what spoils a sensor's readings."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Discriminator, Tag

from scenecc import _limits
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.signals import ChannelNoise, RandomDelay
from scenecc._ir.values import Value
from scenecc._lang.counts import random_whole_number
from scenecc._lang.fields import NON_NEGATIVE, number
from scenecc._lang.model import Model, key
from scenecc._lang.parsing import RANDOM_TAGS, MistakeError, Parsed
from scenecc._lang.randomness import RandomNumbers, random_number

_LEVEL = random_number(NON_NEGATIVE)
_LEVEL_REMEDY = (
    "a random value here is the noise's size in each episode, which is 0 or more; "
    "for the noise's own distribution, write {std: 0.1} or {half_width: 0.1}"
)


def _level(written: Any) -> Value:
    """Tells those who take `{uniform: [-a, a]}` or `{normal: [0, s]}` for the noise itself what to write."""
    try:
        level: Value = _LEVEL.parse(written)
    except MistakeError as mistake:
        if not isinstance(written, dict):
            raise
        problem = mistake.problem
        raise MistakeError(problem.code, problem.message, f"{problem.help}; {_LEVEL_REMEDY}", mistake.inside) from None
    if level.parts[0].kind == "normal" and not level.nominal.any():
        raise MistakeError("out-of-range", "this size would be below 0 in half of all episodes", _LEVEL_REMEDY)
    return level


Level = Annotated[Value, Parsed(_level, _LEVEL.schema)]


class NoiseTerms(Model):
    """The noise of one channel, in its units. The terms add up."""

    std: Level | None = key("The standard deviation of Gaussian noise.", None)
    half_width: Level | None = key("Uniform noise, from minus this to plus this.", None)
    bias: RandomNumbers | None = key(
        "Added to every reading of an episode: one number, or one for each component.", None
    )


def _form(written: Any) -> str:
    is_terms = isinstance(written, dict) and not any(name.lower() in RANDOM_TAGS for name in written)
    return "<terms>" if is_terms else "<level>"


Noise = Annotated[Annotated[Level, Tag("<level>")] | Annotated[NoiseTerms, Tag("<terms>")], Discriminator(_form)]
Delay = Annotated[int | Value, random_whole_number(number(0, _limits.HISTORY, whole=True, unit="steps"), "delay")]


def lower_noise(
    written: Mapping[str, Value | NoiseTerms], at: KeyPath
) -> tuple[tuple[tuple[str, float], ...], tuple[ChannelNoise, ...]]:
    """Returns the fixed standard deviations, and the rest. `at` is the sensor's place."""
    fixed = []
    others = []
    for channel in sorted(written):
        noise = _channel_noise(channel, written[channel], (*at, "noise", channel))
        if noise.random or noise.half_width or noise.bias:
            others.append(noise)
        elif noise.std:
            fixed.append((channel, float(noise.std.nominal[0])))
    return tuple(fixed), tuple(others)


def _channel_noise(channel: str, written: Value | NoiseTerms, at: KeyPath) -> ChannelNoise:
    if isinstance(written, Value):
        terms = {"std": dataclasses.replace(written, at=(*at, "std"))}
    else:
        terms = {name: written.value(at, name) for name in written.written(*NoiseTerms.model_fields)}
    if not terms:
        remedy = "give it `std`, `half_width` or `bias`, or remove it"
        raise PlacedFaultError(at, "missing-key", f"the noise of `{channel}` has no terms", remedy)
    acting = {name: term for name, term in terms.items() if term.random or term.nominal.any()}
    return ChannelNoise(channel, acting.get("std"), acting.get("half_width"), acting.get("bias"))


def lower_delay(written: int | Value, at: KeyPath) -> tuple[int, RandomDelay | None]:
    """Returns the longest delay, and how an episode draws its own. `at` is the sensor's place."""
    if isinstance(written, int):
        return written, None
    _, longest = written.extremes
    return int(longest), RandomDelay(dataclasses.replace(written, at=(*at, "delay")))
