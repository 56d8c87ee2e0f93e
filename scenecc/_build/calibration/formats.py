"""Finds a camera in a calibration file, by the keys that each tool writes."""

from collections.abc import Callable

from scenecc._build.calibration.document import Entry
from scenecc._diagnostics import quoted, suggest
from scenecc._faults import Problem
from scenecc._ir.program import Camera
from scenecc._lenses import MIN_FOCAL_LENGTH, Distortion, unless_pinhole

_MATRIX = ("camera_matrix", "K")
_COEFFICIENTS = ("distortion_coefficients", "distortion_coeffs", "dist_coeffs", "dist_coeff", "dist", "D")
_RADIAL_TANGENTIAL = ("plumb_bob", "rational_polynomial", "radtan", "radial-tangential", "none")
_FISHEYE = ("equidistant", "equi", "fisheye")
_WANTED = "name a ROS `camera_info`, an OpenCV calibration or a Kalibr camchain"
_AGAIN = "calibrate with a pinhole model and radial-tangential or equidistant distortion"


def read_camera(root: Entry, name: str | None, warn: Callable[[Problem], None]) -> Camera:
    """At the size of the images that were calibrated."""
    entry = _pick(root, name)
    model = entry.find("camera_model")
    if model and model.text.lower() != "pinhole":
        raise model.fault(f"the camera model `{model.text}` is not supported", _AGAIN, "unsupported")
    _refuse_cropping(entry)
    holder = entry.need(*_MATRIX, "intrinsics")
    fx, fy, cx, cy = _from_matrix(holder) if entry.find(*_MATRIX) else holder.numbers(4)
    if min(fx, fy) < MIN_FOCAL_LENGTH:
        raise holder.fault(f"the focal lengths are {fx:g} and {fy:g}", "calibrate the camera, and name that file")
    return Camera(*_size(entry), fx, fy, cx, cy, distortion=_distortion(entry, warn))


def _is_camera(entry: Entry) -> bool:
    return entry.find(*_MATRIX, "intrinsics") is not None


def _pick(root: Entry, name: str | None) -> Entry:
    if root.find("scenecc"):
        raise root.fault("this is a scene file", _WANTED)
    cameras = {entry.name: entry for entry in root.children.values() if _is_camera(entry)}
    if _is_camera(root):
        own_name = root.find("camera_name")
        if name is not None and not (own_name and own_name.text == name):
            raise root.fault(f"the file has one camera, which is not `{name}`", "remove `camera`", "unknown-camera")
        return root
    if not cameras:
        raise root.fault("the file has no `camera_matrix`, `K` or `intrinsics`", _WANTED)
    first = next(iter(cameras))
    if name is None and len(cameras) > 1:
        remedy = f"pick one, as in `calibration: {{file: ..., camera: {first}}}`"
        raise root.fault(f"the file has the cameras {quoted(cameras)}", remedy, "missing-key")
    if name is not None and name not in cameras:
        raise root.fault(f"the file has no camera `{name}`", suggest(name, cameras), "unknown-camera")
    return cameras[name or first]


def _from_matrix(matrix: Entry) -> list[float]:
    fx, skew, cx, below, fy, cy, *last_row = matrix.numbers(9)
    if below or (last_row != [0, 0, 1] and fx):
        raise matrix.fault(f"`{matrix.name}` is no camera matrix", "write its rows as fx, 0, cx; 0, fy, cy; 0, 0, 1")
    if skew:
        remedy = "calibrate with the skew fixed, or write 0 in its place"
        raise matrix.fault(f"`{matrix.name}` has a skew of {skew:g}, which is not supported", remedy, "unsupported")
    return [fx, fy, cx, cy]


def _size(entry: Entry) -> tuple[int, int]:
    if both := entry.find("resolution", "image_size", "camera_resolution"):
        sides = [(both, side) for side in both.numbers(2)]
    else:
        holders = entry.need("image_width", "width"), entry.need("image_height", "height")
        sides = [(holder, holder.numbers(1)[0]) for holder in holders]
    for holder, side in sides:
        if side < 1 or not side.is_integer():
            raise holder.fault(f"{side:g} is no number of pixels", "write the size of the images that were calibrated")
    return int(sides[0][1]), int(sides[1][1])


def _refuse_cropping(entry: Entry) -> None:
    """A ROS message keeps the whole sensor's calibration, whatever part of it is published."""
    for binning in filter(None, map(entry.find, ("binning_x", "binning_y"))):
        if binning.numbers(1)[0] > 1:
            remedy = "write 0 here, and give the binned image's `width` and `height` beside `calibration`"
            raise binning.fault("binning is not supported", remedy, "unsupported")
    if region := entry.find("roi"):
        sides = tuple(region.need(name).numbers(1)[0] for name in ("width", "height"))
        if any(sides) and sides != _size(entry):
            remedy = "remove it and crop the image yourself, or give the region's `intrinsics`"
            raise region.fault("a region of interest is not supported", remedy, "unsupported")


def _distortion(entry: Entry, warn: Callable[[Problem], None]) -> Distortion | None:
    model, flag = entry.find("distortion_model"), entry.find("fisheye_model")
    name = model.text.lower() if model else ""
    if model and name and name not in _RADIAL_TANGENTIAL + _FISHEYE:
        raise model.fault(f"the distortion model `{model.text}` is not supported", _AGAIN, "unsupported")
    if name == "none":
        return None
    holder = entry.need(*_COEFFICIENTS)
    numbers = holder.numbers()
    is_fisheye = name in _FISHEYE or bool(flag and flag.numbers(1)[0])
    most = 4 if is_fisheye else 8
    if len(numbers) not in (0, 4, 5, 8, 12, 14) or (is_fisheye and (not numbers or any(numbers[most:]))):
        message = f"`{holder.name}` has {len(numbers)} numbers where {'4' if is_fisheye else '4, 5 or 8'} belong"
        raise holder.fault(message, "write each once, with a decimal point, and commas between them")
    if any(numbers[most:]):
        remedy = "calibrate without CALIB_THIN_PRISM_MODEL and CALIB_TILTED_MODEL"
        raise holder.fault("thin prism and tilt coefficients are not supported", remedy, "unsupported")
    if len(numbers) == 4 and any(numbers) and not (name or flag):
        message = holder.located("these 4 coefficients could be a fisheye's, and were read as k1, k2, p1 and p2")
        remedy = "add `distortion_model: equidistant` or `distortion_model: plumb_bob` to that file"
        warn(Problem("ambiguous-calibration", message, remedy))
    return unless_pinhole(Distortion("fisheye" if is_fisheye else "opencv", tuple(numbers[:most])))
