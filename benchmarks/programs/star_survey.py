"""Measure how far the stars of a made-up catalogue are. jax 0.10.2 gets the distances wrong."""

import dataclasses
import json
import math

import jax
import jax.numpy as jnp
import numpy as np


@dataclasses.dataclass
class Survey:
    stars: int = 40_000
    nights: int = 3
    drift: float = 0.02
    angle: float = 0.0
    quiet: bool = True


class Journal:
    def __init__(self, quiet):
        self.quiet = quiet
        self.entries = {}

    def write(self, night, brightness):
        self.entries[night] = brightness
        if not self.quiet:
            print(f"night {night}: {brightness:.3f}")

    def as_json(self):
        return json.dumps(self.entries)


def catalogue(survey):
    generator = np.random.default_rng(7)
    places = generator.uniform(1, 2, size=(survey.stars, 3))
    return jnp.asarray(places, dtype=jnp.float32)


def rotation(angle):
    cos, sin = math.cos(angle), math.sin(angle)
    return jnp.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], dtype=jnp.float32)


def brightness(places):
    return jnp.mean(1 / jnp.sum(places**2, axis=1))


def make_ruler(frame):
    def squared_distance(place):
        turned = frame @ place
        return jnp.sum(turned**2)

    return jax.jit(jax.vmap(squared_distance))


def observe(survey, journal):
    places = catalogue(survey)
    for night in range(survey.nights):
        places = places * (1 + survey.drift)
        journal.write(night, float(brightness(places)))
    return places


def main():
    survey = Survey(nights=4)
    journal = Journal(survey.quiet)
    places = observe(survey, journal)
    ruler = make_ruler(rotation(survey.angle))
    measured = np.asarray(ruler(places))
    expected = np.square(np.asarray(places)).sum(axis=1)
    print(journal.as_json())
    assert np.allclose(measured, expected, rtol=1e-4), "a rotation changed the distances"


if __name__ == "__main__":
    main()
