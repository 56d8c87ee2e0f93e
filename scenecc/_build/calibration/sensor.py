"""`calibration` on a camera: the lens and resolution that a file gives."""

import dataclasses
from pathlib import Path

from scenecc._build.assets import Assets
from scenecc._build.calibration.document import read_document
from scenecc._build.calibration.formats import read_camera
from scenecc._build.camera_sources import check_image_side, resolution
from scenecc._build.mesh_loading import os_errors_as_faults
from scenecc._build.meshes.paths import resolve_path
from scenecc._diagnostics import AlreadyReportedError, Report
from scenecc._ir.program import RayCaster, Sensor


def calibrated(sensor: Sensor, folder: Path, assets: Assets, report: Report) -> Sensor:
    """Raises AlreadyReportedError if the file cannot be used."""
    source, caster, written = sensor.calibration, sensor.probe, sensor.camera
    assert source is not None
    assert written is not None
    assert isinstance(caster, RayCaster)
    with report.catching(source.at), os_errors_as_faults():
        path = resolve_path(source.file, folder)
        found = read_camera(
            read_document(path), source.camera, lambda problem: report.add("warning", source.at, problem)
        )
        assets.note_source(path)
        width, height = resolution(written, source, found.width, found.height)
        across, down = width / found.width, height / found.height
        camera = dataclasses.replace(
            written,
            width=width,
            height=height,
            fx=found.fx * across,
            fy=found.fy * down,
            cx=found.cx * across + (across - 1) / 2,  # the image's edge is half a pixel before the first center
            cy=found.cy * down + (down - 1) / 2,
            fov_y_deg=None,
            distortion=found.distortion,
        )
        check_image_side(camera, path.name, source.at)
        return dataclasses.replace(sensor, probe=dataclasses.replace(caster, pattern=camera), calibration=None)
    raise AlreadyReportedError
