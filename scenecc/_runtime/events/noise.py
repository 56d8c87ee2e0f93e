"""Samples each episode's noise levels, biases and delays."""

import jax

from scenecc._ir import userdata
from scenecc._ir.values import Value
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event, with_offsets
from scenecc._runtime.streams import sampler


class RandomizeNoise(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        sample = sampler(key)
        for address, value in self._values().items():
            if value and value.random:
                data = with_offsets(data, address, sample(value) - value.nominal)
        return data

    def _values(self) -> dict[int, Value | None]:
        """By their addresses."""
        values: dict[int, Value | None] = {}
        program = self.index.program
        for delay in (*(sensor.random_delay for sensor in program.sensors), *(g.random_delay for g in program.actions)):
            if delay and delay.address is not None:
                values[delay.address] = delay.steps
        for sensor in program.sensors:
            for noise in sensor.noise_terms:
                if noise.address is not None:
                    values[noise.address + userdata.NOISE_STD] = noise.std
                    values[noise.address + userdata.NOISE_HALF_WIDTH] = noise.half_width
                    values[noise.address + userdata.NOISE_BIAS] = noise.bias
        return values
