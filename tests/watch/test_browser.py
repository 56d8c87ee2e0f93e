"""Drives the viewer's page in headless Chromium, against the viewer's own server on loopback."""

import base64
import contextlib
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import jax
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow

PATIENCE = 120  # seconds; nothing here waits that long unless it is broken
FLAGS = [
    *("--enable-unsafe-swiftshader", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
SCENE_AREA = {"x": 0, "y": 160, "width": 330, "height": 340}
AS_PNG = """image => {
    const canvas = Object.assign(document.createElement("canvas"), {width: image.naturalWidth || 1, height: image.naturalHeight || 1});
    if (image.naturalWidth) canvas.getContext("2d").drawImage(image, 0, 0);
    return canvas.toDataURL();
}"""  # noqa: E501


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=1000 * PATIENCE)
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS, chromium_sandbox=not is_root)


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 760, "height": 640}) as page:
        page.set_default_timeout(1000 * PATIENCE)
        faults, requests = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert not faults
    assert all(re.match(r"(blob:)?http://127\.0\.0\.1:|data:|blob:", url) for url in requests)


@contextlib.contextmanager
def viewing(*arguments):
    command = [sys.executable, "-m", "scenecc", "view", *map(str, arguments), "--port", "0"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(found[0] for line in process.stdout if (found := re.search(r"http://\S+(?= \(Ctrl-C)", line)))
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def shows_camera(page, pixels):
    """Whether the first image, which is enlarged by a whole factor, is exactly these pixels."""
    content = base64.b64decode(page.locator("img[src^='blob:']").first.evaluate(AS_PNG).partition(",")[2])
    shown = np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))
    zoom = max(len(shown) // len(pixels), 1)
    return np.array_equal(shown[::zoom, ::zoom], pixels)


def count_in_view(page, *channels):
    """Pixels of the 3D view in which these color channels are strong, and the others weak."""
    pixels = np.asarray(Image.open(io.BytesIO(page.screenshot(clip=SCENE_AREA))).convert("RGB"), int)
    return int((pixels[..., channels].min(axis=-1) > np.delete(pixels, channels, axis=-1).max(axis=-1) + 70).sum())


def scrub(page, step):
    box = page.get_by_role("slider").locator("xpath=ancestor::*[.//input[@type='text']][1]").locator("input[type=text]")
    box.fill(str(step))


def test_a_recording_is_scrubbed_and_shows_what_the_policy_saw(run, page):
    with viewing(run.path, "--replay", run.file, "--world", 2) as url:
        page.goto(url)
        page.get_by_label("Play").uncheck()
        for step in (1, 6):
            scrub(page, step)
            eventually(lambda step=step: shows_camera(page, run.states[step].obs["eye"][2]))
        expect(page.get_by_text("Step 2, 0.20 s")).to_be_visible()
        for label in ("eye.rgb", "nose.rgb, nose.depth", "scan.distance"):
            expect(page.get_by_text(label, exact=True)).to_be_attached()
        eventually(lambda: count_in_view(page, 0, 2) > 50)  # the purple ball
        page.get_by_label("World", exact=True).first.click()
        page.get_by_role("option", name="0").click()
        eventually(lambda: shows_camera(page, run.states[6].obs["eye"][0]))


def test_saving_reloads_the_scene_and_mistakes_show_in_place(page, tmp_path):
    path = tmp_path / "base.yaml"
    (tmp_path / "scene.yaml").write_text("extends: base.yaml\nentities: {ball: {visible: false}}")
    text = "scenecc: 1\nentities:\n  ball: {kind: object, shape: {kind: sphere, radius: 0.3}, color: [1, 0, 0]}\n"
    path.write_text(text)
    with viewing(tmp_path / "scene.yaml", "--set", "entities.ball.visible=true") as url:
        page.goto(url)
        eventually(lambda: count_in_view(page, 0) > 1000)
        path.write_text(text.replace("radius", "<b>radius"))
        expect(page.locator("pre").filter(has_text="unknown-key")).to_contain_text("<b>radius: 0.3")
        assert count_in_view(page, 0) > 1000
        path.write_text(text.replace("[1, 0, 0]", "[0, 1, 0]"))
        eventually(lambda: count_in_view(page, 1) > 1000 and not count_in_view(page, 0))
        expect(page.locator("pre")).to_have_count(0)
        page.get_by_role("button", name="Try an episode").click()
        expect(page.get_by_text(re.compile(r"Step [1-9]"))).to_be_visible()


def test_a_watched_batch_is_byte_identical_and_its_world_is_shown(run, page):
    with run.scene.viewer(world=1, port=0) as viewer:
        page.goto(viewer.url)

        def watch(state):
            viewer.show(state)
            eventually(lambda: shows_camera(page, state.obs["eye"][1]))

        waited_for, hurried = run.roll_out(watch), run.roll_out(viewer.show)
        eventually(lambda: shows_camera(page, hurried[-1].obs["eye"][1]))
        scrub(page, 2)
        eventually(lambda: shows_camera(page, waited_for[2].obs["eye"][1]))
        page.get_by_label("Follow").check()
        page.get_by_label("World", exact=True).fill("2")
        eventually(lambda: viewer.show(hurried[-1]) or shows_camera(page, hurried[-1].obs["eye"][2]))
    alone = [np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(run.states)]
    for watched in (waited_for, hurried):
        assert [np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(watched)] == alone
