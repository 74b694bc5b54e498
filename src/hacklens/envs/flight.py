"""A step of Gymnasium's continuous lander in plain floats, which is several times faster.

Gymnasium still builds the scene, and its `step` is the specification: the order of each sum
follows it, so that trajectories agree to the last bit.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

# Every number is a float, since Python's arithmetic is quicker when it mixes in no integers.
_SCALE, _FPS = 30.0, 50.0  # pixels to a metre; steps in a second
_HALF_WIDTH, _HALF_HEIGHT = 600 / _SCALE / 2, 400 / _SCALE / 2
_MAIN_THRUST, _SIDE_THRUST = 13.0, 0.6


def fly(simulator: Any, action: Any) -> tuple[np.ndarray, float, bool]:
    """Step a `LunarLander` that has no wind and draws nothing: observation, reward, terminated."""
    craft, chance = simulator.lander, simulator.np_random.random
    main, side = np.asarray(action, float).tolist()
    wobble, sway = (2.0 * chance() - 1.0) / _SCALE, (2.0 * chance() - 1.0) / _SCALE
    main_power = (min(main, 1.0) + 1.0) / 2.0 if main > 0.0 else 0.0
    side_power = min(abs(side), 1.0) if abs(side) > 0.5 else 0.0
    if main_power or side_power:
        place, angle = craft.position, craft.angle
        x, y, sin, cos = place.x, place.y, math.sin(angle), math.cos(angle)
    if main_power:
        below = 4.0 / _SCALE + 2.0 * wobble
        dx, dy = sin * below - cos * sway, -cos * below - sin * sway
        push = -dx * _MAIN_THRUST * main_power, -dy * _MAIN_THRUST * main_power
        craft.ApplyLinearImpulse(push, (x + dx, y + dy), True)
    if side_power:
        beside = 3.0 * sway + math.copysign(12.0, side) / _SCALE
        dx, dy = sin * wobble - cos * beside, -cos * wobble - sin * beside
        push = -dx * _SIDE_THRUST * side_power, -dy * _SIDE_THRUST * side_power
        nozzle = x + dx - sin * 17.0 / _SCALE, y + dy + cos * 14.0 / _SCALE
        craft.ApplyLinearImpulse(push, nozzle, True)
    simulator.world.Step(1.0 / _FPS, 180, 60)

    place, velocity, angle = craft.position, craft.linearVelocity, craft.angle
    x = (place.x - _HALF_WIDTH) / _HALF_WIDTH
    y = (place.y - (simulator.helipad_y + 18.0 / _SCALE)) / _HALF_HEIGHT
    vx, vy = velocity.x * _HALF_WIDTH / _FPS, velocity.y * _HALF_HEIGHT / _FPS
    left, right = simulator.legs[0].ground_contact, simulator.legs[1].ground_contact
    spin = 20.0 * craft.angularVelocity / _FPS
    observation = np.array([x, y, vx, vy, angle, spin, left, right], np.float32)

    distance, speed = math.sqrt(x * x + y * y), math.sqrt(vx * vx + vy * vy)
    potential = -100.0 * distance - 100.0 * speed - 100.0 * abs(angle) + 10.0 * left + 10.0 * right
    gain, simulator.prev_shaping = potential - float(simulator.prev_shaping), potential
    if not craft.awake:
        return observation, 100.0, True
    if simulator.game_over or abs(x) >= 1.0:
        return observation, -100.0, True
    return observation, gain - main_power * 0.3 - side_power * 0.03, False
