"""The lights that shine in one view."""

import mujoco
import numpy as np

from scenecc._rotations import Array
from scenecc._trace.kernels import layout
from scenecc._trace.skeleton import NO_ANCHOR, Skeleton, Tracking, tracking
from scenecc._trace.spec import RenderScene
from scenecc._trace.tables import Columns
from scenecc._trace.values import ModelTable, ModelValues

_SPOT, _DIRECTIONAL, _IMAGE = (
    int(getattr(mujoco.mjtLightType, f"mjLIGHT_{name}")) for name in ("SPOT", "DIRECTIONAL", "IMAGE")
)
_UNLIT_AMBIENT = 0.3  # what MuJoCo adds where there is no light at all


def _shining(values: ModelValues) -> Array:
    """bool (nlight,)."""
    return (values["light_active"] != 0) & (values["light_type"] != _IMAGE)


class Lights:
    """Those that shine in some world. The headlight, or the ambient light that stands in for all others, comes last."""

    def __init__(self, scene: RenderScene, *, wanted: bool) -> None:
        model = scene.model
        self._scene = scene
        switchable = not scene.varying.isdisjoint({"light_active", "light_type"})
        self.ids = np.flatnonzero((_shining(ModelValues(model)) | switchable) & wanted)
        self._has_last = wanted and bool(model.vis.headlight.active or switchable or not len(self.ids))
        self._tracking: list[Tracking] = [
            tracking(model, model.light_mode[light], model.light_bodyid[light], model.light_targetbodyid[light])
            for light in self.ids
        ]
        self.bodies = [*model.light_bodyid[self.ids], *(body for each in self._tracking for body in each.bodies)]
        """Every body whose pose affects a light."""

    def table(self, skeleton: Skeleton) -> ModelTable:
        def columns(values: ModelValues) -> Columns:
            own = self._model_columns(skeleton, values)
            if not self._has_last:
                return own
            xp = values.xp
            last = self._last_row(values)
            return {
                name: xp.concatenate([column, xp.broadcast_to(xp.asarray(last.get(name, 0)), (1, *column.shape[1:]))])
                for name, column in own.items()
            }

        return ModelTable(layout.Light, len(self.ids) + self._has_last, columns)

    def _model_columns(self, skeleton: Skeleton, values: ModelValues) -> Columns:
        xp = values.xp

        def field(name: str) -> Array:
            return values[f"light_{name}"][self.ids]

        follows = skeleton.anchors([each.follows for each in self._tracking])
        keeps_offset = follows[:, :1] >= 0
        offset = xp.where(follows[:, 1:] > follows[:, :1], field("poscom0"), field("pos0"))
        shining = _shining(values)[self.ids]
        addresses = np.array([self._scene.light_addresses.get(light, -1) for light in self.ids.tolist()], int)
        return {
            "body": skeleton.numbers(values.model.light_bodyid[self.ids]),
            "position": xp.where(keeps_offset, offset, field("pos")),
            "direction": xp.where(keeps_offset, field("dir0"), field("dir")),
            "follows": follows,
            "aims_at": skeleton.anchors([each.aims_at for each in self._tracking]),
            "address": xp.where(shining, addresses, -1),
            "directional": field("type") == _DIRECTIONAL,
            "casts_shadow": field("castshadow") * shining,
            **{name: field(name) * shining[:, None] for name in ("ambient", "diffuse", "specular")},
            "attenuation": field("attenuation"),
            "cutoff_cosine": xp.where(field("type") == _SPOT, xp.cos(xp.radians(field("cutoff"))), -1.0),
            "exponent": field("exponent"),
        }

    def _last_row(self, values: ModelValues) -> Columns:
        headlight = values.model.vis.headlight
        colors = {name: getattr(headlight, name) for name in ("ambient", "diffuse", "specular")}
        if not headlight.active:
            colors = {"ambient": _UNLIT_AMBIENT * ~_shining(values).any()}
        unattached = {"body": -1, "follows": NO_ANCHOR, "aims_at": NO_ANCHOR, "address": -1}
        return {"direction": (1, 0, 0), "directional": True, **colors, **unattached}
