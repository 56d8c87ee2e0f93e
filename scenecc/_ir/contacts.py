"""MuJoCo's contact parameters of a geom."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Contacts:
    """The fields have MuJoCo's names. None leaves one to the scene, and then to MuJoCo."""

    condim: int | None = None
    friction: tuple[float, ...] | None = None
    margin: float | None = None
    solref: tuple[float, ...] | None = None
    solimp: tuple[float, ...] | None = None

    @property
    def written(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value is not None}
