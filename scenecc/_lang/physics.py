"""`physics` and `episode`."""

from typing import Annotated, Literal

from scenecc._ir.program import PhysicsEngine
from scenecc._lang.contacts import Contacts
from scenecc._lang.fields import Flag, NonNegative, Point, Positive, number, words
from scenecc._lang.model import Model, key

_Integrator = Literal["euler", "implicitfast", "rk4"]
_Solver = Literal["newton", "cg", "pgs"]
_Cone = Literal["pyramidal", "elliptic"]
_Iterations = Annotated[int, number(1, 1000, whole=True)]
_OWN_KEYS = ("engine", "timestep", "substeps", "substitute", "contacts")


class Physics(Model):
    """The simulation. A solver option left unset is taken from a robot's file that sets it, before its default."""

    engine: Annotated[PhysicsEngine, words(PhysicsEngine)] = key(
        "What steps it: `mjx`, `mujoco` (the C engine), `warp`, or `auto` for the fastest that can run this scene on "
        "this device. A factory's `physics=` wins over it.",
        "mjx",
    )
    timestep: Annotated[float, number(1e-6, 1)] = key("Seconds in one substep. Never taken from a robot.", 0.002)
    substeps: _Iterations = key("Substeps in one step of an environment: the frame skip, or decimation.", 10)
    integrator: Annotated[_Integrator, words(_Integrator)] = key("MuJoCo's integrator.", "implicitfast")
    solver: Annotated[_Solver, words(_Solver)] = key(
        "The constraint solver: `newton`, `cg`, or for the C engine alone `pgs`.", "newton"
    )
    iterations: _Iterations = key(
        "The maximum number of solver iterations. Unset, it is 100 in a scene with a terrain, or with elliptic cones "
        "and a height field or a room that collides.",
        10,
    )
    ls_iterations: _Iterations = key("The maximum number of line search iterations.", 12)
    tolerance: NonNegative = key("The solver stops when it improves by less than this.", 1e-8)
    ls_tolerance: NonNegative = key("The same for the line search.", 0.01)
    cone: Annotated[_Cone, words(_Cone)] = key("The shape of friction cones.", "pyramidal")
    impratio: Positive = key("How much stiffer friction is than the normal force.", 1)
    gravity: Point = key("In meters per second squared.", [0, 0, -9.81])
    magnetic: Point = key("The magnetic field that an `imu` measures.", [0, -0.5, 0])
    contacts: Contacts | None = key(
        "Of floors, tables, terrain and objects with a `shape`, where they do not say otherwise. What comes from a "
        "file keeps its own.",
        None,
    )
    substitute: Flag = key(
        "Whether to replace what MJX cannot run by something close. If false the model stays as it is, and "
        'environments that need it to can run with `physics="mujoco"`. With `engine: mujoco` or `warp`, it is replaced '
        "only if this is written.",
        True,
    )

    def solver_options(self) -> tuple[dict[str, object], dict[str, object]]:
        """Those that the scene sets, and the defaults of the rest."""
        options = {name: getattr(self, name) for name in type(self).model_fields if name not in _OWN_KEYS}
        chosen = {name: options.pop(name) for name in self.written(*options)}
        return chosen, options


class Episode(Model):
    """How long an episode lasts."""

    steps: Annotated[int, number(1, 1_000_000_000, whole=True)] = key("It is truncated after this many steps.", 1000)
