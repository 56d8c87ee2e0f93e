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
from types import MappingProxyType, SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import trimesh
from helpers import scene, written
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import scenecc
from scenecc._runtime import engine
from scenecc._watch.viewer import readings

pytestmark = pytest.mark.slow

PATIENCE = 120  # seconds; nothing here waits that long unless it is broken
FLAGS = [
    *("--enable-unsafe-swiftshader", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
SCENE_AREA = {"x": 0, "y": 160, "width": 330, "height": 340}
STEADY = "?fixedDpr=1&initialCameraPosition=1,-2.5,2&initialCameraLookAt=0,0,0"
"""By itself, the page lowers its resolution under load, and looks at the scene as it is when the page opens."""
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
def viewing(*arguments, stderr=None):
    command = [sys.executable, "-m", "scenecc", "view", *map(str, arguments), "--port", "0"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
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


def view(page):
    return np.asarray(Image.open(io.BytesIO(page.screenshot(clip=SCENE_AREA))).convert("RGB"), int)


def strong(pixels, *channels):
    """Where these color channels are strong, and the others weak."""
    return pixels[..., channels].min(axis=-1) > np.delete(pixels, channels, axis=-1).max(axis=-1) + 70


def count_in_view(page, *channels):
    return int(strong(view(page), *channels).sum())


def labels_in_view(page):
    """The page draws them itself, so they are not in the document."""
    nodes = page.evaluate("Object.values(window.__viserSceneTree.getState()).map(node => node?.message?.props?.text)")
    return sorted(filter(None, nodes))


def slider_box(page):
    return page.get_by_role("slider").locator("xpath=ancestor::*[.//input[@type='text']][1]").locator("[type=text]")


def scrub(page, frame):
    """A frame that was already on its way when play was stopped may overwrite what is typed, so it types again."""
    eventually(lambda: slider_box(page).fill(str(frame)) or page.get_by_text(f"(frame {frame} of").is_visible())
    expect(slider_box(page)).to_have_value(str(frame))


def choose(page, label, option):
    page.get_by_label(label, exact=True).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def numbers(locator):
    return [float(word) for text in locator.all_inner_texts() for word in text.split()]


def row(page, name):
    return numbers(page.get_by_role("row").filter(has=page.get_by_text(name, exact=True)).locator("td"))


def test_a_recording_is_scrubbed_and_reloaded_and_shows_what_the_policy_saw(run, page, tmp_path):
    file = shutil.copy(run.file, tmp_path)
    with viewing(run.path, "--replay", file, "--world", 2) as url:
        page.goto(url)
        expect(page.get_by_text(re.compile(r"frame [1-6] of 6"))).to_be_visible()
        page.get_by_label("Play").uncheck()
        eventually(lambda: page.get_by_text(f"(frame {slider_box(page).input_value()} of").is_visible())
        for frame in (1, 6):
            scrub(page, frame)
            eventually(lambda frame=frame: shows_camera(page, run.states[frame].obs["eye"][2]))
        expect(page.get_by_text("Step 2, 0.20 s of world 2")).to_be_visible()
        for label in ("eye.rgb", "nose.rgb, nose.depth", "scan.distance"):
            expect(page.get_by_text(label, exact=True)).to_be_attached()
        eventually(lambda: count_in_view(page, 0, 2) > 50)  # the purple ball
        choose(page, "World", "0")
        eventually(lambda: shows_camera(page, run.states[6].obs["eye"][0]))

        with run.scene.recorder(file, worlds=[1]) as recorder:
            for state in run.states[:3]:
                recorder.add(state)
        expect(page.get_by_text("of world 1 (frame 2 of 2)")).to_be_visible()
        expect(page.locator("pre").filter(has_text="no longer has world 0")).to_be_visible()
        expect(page.get_by_label("World", exact=True).first).to_have_value("1")
        eventually(lambda: shows_camera(page, run.states[2].obs["eye"][1]))


EDITED = """
    scenecc: 1
    episode: {steps: 5}
    entities:
      ball: {kind: object, shape: {kind: sphere, radius: 0.2}, color: [1, 0, 0], pos: [0.5, -0.5, 0.2]}
      block: {kind: object, shape: {kind: mesh, file: block.stl}, color: [0, 1, 0], fixed: true}
      table: {kind: table, size: [0.6, 0.6, 0.5], color: [0, 0, 1]}
    sensors:
      eye: {kind: camera, pos: [-0.3, -0.6, 0.6], width: 8, height: 8}
"""


def test_the_view_after_a_save_is_the_view_after_a_reload_and_errors_stand(page, tmp_path):
    def save(text):
        written(tmp_path, text, "draft").replace(tmp_path / "base.yaml")

    def ball_and_block():
        pixels = view(page)
        return bool(strong(pixels, 0).sum() > 500), bool(strong(pixels, 1).sum() > 500)

    trimesh.creation.box((0.1, 0.1, 0.1)).export(tmp_path / "block.stl")
    moved = EDITED.replace("0.5], color", "0.5], pos: [0.6, 0.6, 0], color").replace("8}", "8, look_at: [0, 0, 0]}")
    save(moved.replace("eye", "lens"))
    path = written(tmp_path, "extends: base.yaml\nentities: {block: {visible: false}}")
    terminal = tmp_path / "terminal.txt"
    with terminal.open("w") as stderr, viewing(path, "--set", "entities.block.visible=true", stderr=stderr) as url:
        page.goto(url + STEADY)
        eventually(lambda: ball_and_block() == (True, False) and labels_in_view(page) == ["lens"])
        trimesh.creation.box((1.2, 0.3, 0.3)).export(tmp_path / "block.stl")
        eventually(lambda: ball_and_block() == (True, True))

        save(EDITED.replace("radius", "<b>radius"))
        error = page.locator("pre").filter(has_text="unknown-key")
        expect(error).to_contain_text("<b>radius: 0.2")
        eventually(lambda: "error[unknown-key]" in terminal.read_text())
        page.get_by_role("button", name="Try an episode").click()
        expect(page.get_by_text("of 5)")).to_be_visible()
        page.get_by_label("Play").uncheck()
        page.set_viewport_size({"width": 760, "height": 300})
        page.get_by_text("Show", exact=True).scroll_into_view_if_needed()
        expect(page.get_by_text("of 5)")).not_to_be_in_viewport()
        expect(error).to_be_in_viewport()
        page.set_viewport_size({"width": 760, "height": 640})

        # The table and the camera go back to the default pose, and what came after the ball takes its number.
        save(re.sub(" +ball: .*\n", "", EDITED))
        expect(page.locator("pre").filter(has_text="error")).to_have_count(0)
        eventually(lambda: "The errors are gone" in terminal.read_text())
        eventually(lambda: ball_and_block() == (False, True) and labels_in_view(page) == ["eye"])
        with page.context.browser.new_page(viewport=page.viewport_size) as reloaded:
            reloaded.goto(url + STEADY)
            eventually(lambda: count_in_view(reloaded, 2) > 500 and np.array_equal(view(page), view(reloaded)))


def test_a_watched_batch_is_byte_identical_and_its_world_is_shown(run, page):
    with run.scene.viewer(world=1, port=0) as viewer:
        page.goto(viewer.url)

        def watch(state):
            viewer.show(state)
            eventually(lambda: shows_camera(page, state.obs["eye"][1]))

        waited_for, hurried = run.roll_out(watch), run.roll_out(viewer.show)
        expect(page.get_by_text("of world 1 (frame 13 of 13)")).to_be_visible()
        expect(slider_box(page)).to_have_value("13")
        scrub(page, 2)
        expect(page.get_by_label("Follow")).not_to_be_checked()
        eventually(lambda: shows_camera(page, waited_for[2].obs["eye"][1]))
        page.get_by_label("World", exact=True).fill("2")  # while paused, and with no further state
        expect(page.get_by_text("of world 2 (frame 0 of 0)")).to_be_visible()
        eventually(lambda: shows_camera(page, hurried[-1].obs["eye"][2]))
    alone = [np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(run.states)]
    for watched in (waited_for, hurried):
        assert [np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(watched)] == alone


ROVER = """<mujoco><worldbody><body name="base" pos="0 0 .1">
    <joint name="x" type="slide" axis="1 0 0" damping="1"/><geom size=".1" mass="1" rgba="0 0 1 1"/>
    <body name="mast" pos="0 0 .12"><geom size=".02"/></body></body></worldbody>
    <actuator><motor joint="x" gear="10" ctrlrange="-1 1"/></actuator>
    <sensor><jointpos name="travel" joint="x"/></sensor></mujoco>"""
SENSES = """
    physics: {substeps: 50}
    episode: {steps: 6}
    entities:
      robot: {kind: robot, file: ROVER}
      goal: {kind: goal, radius: 0.1, pos: [0, 9, 0]}
      hazard: {kind: hazard, radius: 0.2, pos: [0, -0.3, 0], color: [0, 1, 0]}
      post: {kind: object, shape: {kind: sphere, radius: 0.05}, pos: [0, 0.5, 0], fixed: true}
    sensors:
      near: {kind: proximity, parent: robot, target: hazard, bins: 8}
      compass: {kind: compass, parent: robot, target: goal}
      imu: {kind: imu, parent: robot, noise: {acceleration: 0.5}, delay: 1}
      joints: {kind: joints, target: robot, stack: 2}
      pose: {kind: pose, parent: robot, target: goal}
      touch: {kind: contact, parent: robot, target: post}
      load: {kind: force_torque, parent: robot/mast}
      last: {kind: action}
      order: {kind: command, value: {uniform: [[-1, -1], [1, 1]]}}
      beat: {kind: clock, period: 0.7}
      travel: {kind: mjcf, source: robot/travel}
    rewards:
      effort: {kind: action_magnitude, weight: -0.5}
      alive: {kind: alive, weight: 0.25}
    terminations:
      strayed: {kind: distance, target: robot, to: hazard, above: 0.6}
"""
CHANNELS = (
    *("near.closeness", "compass.direction", "imu.acceleration", "joints.position", "pose.position", "touch.touching"),
    *("load.force", "last.value", "order.value", "beat.value", "travel.value"),
)
OWN = "<i>count</i>"


class Counting:
    own_observations = MappingProxyType({OWN: (2,)})

    def reset(self, context):
        return scenecc.TaskResult(memory=0.0)

    def step(self, context, count):
        return scenecc.TaskResult(reward=count, cost=0.5, memory=count + 1)

    def observe(self, context, count):
        return {OWN: jnp.array([count, -count])}


@pytest.fixture(scope="module")
def senses(tmp_path_factory):
    """World 0 runs out of time after 6 steps. World 1 is driven off, and its episode is terminated sooner."""
    rover = written(tmp_path_factory.mktemp("senses"), ROVER, "rover.xml")
    built = scene(SENSES.replace("ROVER", str(rover)), observations={name.split(".")[0]: name for name in CHANNELS})
    envs = built.vector_env(2, task=Counting(), physics="mujoco")
    states = [envs.reset(jax.random.key(0))]
    for _ in range(7):
        states.append(envs.step(states[-1], np.array([[0.1], [1.0]])))
    return SimpleNamespace(scene=built, envs=envs, states=states)


def test_every_observation_and_each_episode_s_sums_are_shown(senses, page):
    states = senses.states
    rewards, ended = (np.array([getattr(state, name) for state in states]) for name in ("reward", "terminated"))
    with senses.scene.viewer(port=0) as viewer:
        page.goto(viewer.url + STEADY.replace("1,-2.5,2", "0,-0.5,3"))
        for state in states:
            viewer.show(state)
        expect(page.get_by_text("(frame 7 of 7)")).to_be_visible()
        expect(page.get_by_text("Last episode: truncated (time limit) after 6 steps.")).to_be_visible()
        assert row(page, "Reward, return") == pytest.approx([rewards[7, 0], rewards[7, 0], rewards[:7, 0].sum()], 1e-3)
        assert row(page, "Cost") == [0.5, 0.5, 3]
        assert row(page, "reward/alive") == [0.25, 0.25, 1.5]
        assert row(page, "other reward") == pytest.approx([0, 0, sum(range(6))], abs=1e-4)

        expect(slider_box(page)).to_have_value("7")
        scrub(page, 3)
        for label, name in {name: name.split(".")[0] for name in CHANNELS}.items() | {(f"{OWN} (task)", OWN)}:
            seen = states[3].obs[name][0]
            expected = np.asarray(seen[-1] if name == "joints" else seen)
            eventually(
                lambda label=label, expected=expected: (
                    numbers(page.get_by_label(label, exact=True).locator("samp"))
                    == pytest.approx(expected, rel=6e-3, abs=1e-4)
                )
            )
        # From above, the red bins reach toward the hazard, which is down, and the yellow arrow up toward the goal.
        eventually(lambda: min(count_in_view(page, *channels) for channels in ((0,), (0, 1), (2,))) > 20)
        bins, compass, robot = (np.nonzero(strong(view(page), *each))[0].mean() for each in ((0,), (0, 1), (2,)))
        assert compass < robot < bins

        page.get_by_label("World", exact=True).fill("1")
        ends = [0, *np.flatnonzero(ended[:, 1])]
        length = ends[-1] - ends[-2]
        expect(page.get_by_text(f"Last episode: terminated (strayed) after {length} steps.")).to_be_visible()
        assert row(page, "Reward, return")[2] == pytest.approx(rewards[ends[-2] + 1 : ends[-1] + 1, 1].sum(), 1e-3)


def test_the_view_tracks_a_robot(senses, page):
    def robot_and_hazard():
        """How far right of the middle of the view each is, in pixels."""
        pixels = view(page)
        middle = page.locator("canvas").first.bounding_box()["width"] / 2
        columns = [np.nonzero(strong(pixels, channel))[1] for channel in (2, 1)]
        return np.array([each.mean() - middle if len(each) else np.nan for each in columns])

    with senses.scene.viewer(world=1, port=0) as viewer:
        page.goto(viewer.url + "?fixedDpr=1&initialCameraPosition=0.5,-0.5,3&initialCameraLookAt=0.5,0,0")
        viewer.show(senses.states[0])
        eventually(lambda: robot_and_hazard()[0] < -50)
        choose(page, "Track", "robot")
        eventually(lambda: (np.abs(robot_and_hazard()) < 8).all())
        viewer.show(senses.states[3])
        eventually(lambda: (found := robot_and_hazard())[1] < -50 and abs(found[0]) < 8)
        choose(page, "Track", "(nothing)")
        viewer.show(senses.states[0])
        eventually(lambda: (robot_and_hazard() < -50).all())


# Stands for a slow network: while `window.held` is a list, what the server sends waits there.
HOLD_MESSAGES = """window.Worker = class extends Worker {
    set onmessage(take) { super.onmessage = event => window.held ? window.held.push(() => take(event)) : take(event) }
}"""


def test_the_slider_and_the_frame_agree_after_a_scrub_crosses_a_frame_on_its_way(senses, page):
    page.add_init_script(HOLD_MESSAGES)
    with senses.scene.viewer(port=0) as viewer:
        page.goto(viewer.url)
        for state in senses.states[:3]:
            viewer.show(state)
        expect(slider_box(page)).to_have_value("2")
        page.evaluate("window.held = []")
        viewer.show(senses.states[3])
        eventually(lambda: viewer._page.playback._slider.value == 3 and page.evaluate("window.held.length"))
        slider_box(page).fill("1")
        eventually(lambda: not viewer._page.playback.is_playing)
        page.evaluate("const held = window.held; window.held = null; held.forEach(deliver => deliver())")
        expect(page.get_by_text("Step 1, 0.10 s of world 0 (frame 1 of 3)")).to_be_visible()
        expect(slider_box(page)).to_have_value("1")


def test_the_observations_of_a_task_that_the_scene_names_are_computed_from_a_snapshot(senses, monkeypatch):
    for module in (readings, engine):
        monkeypatch.setattr(module, "make_python_task", lambda compiled: Counting())
    snapshot = {name: np.asarray(value)[0] for name, value in senses.envs.snapshot(senses.states[3]).items()}
    assert readings.Readings(senses.scene._compiled).read(snapshot)[f"obs/{OWN}"].tolist() == [3, -3]


def test_another_world_waits_for_the_next_state_if_the_last_was_donated(senses):
    def shown():
        viewer._send_frames()
        return [frame.world for frame in viewer._page._frames], viewer._page.problems._note.content

    donated = jax.tree.map(jnp.copy, senses.states[1])
    with senses.scene.viewer(port=0) as viewer:
        viewer.show(donated)
        jax.block_until_ready(viewer._kept[-1])
        jax.tree.map(lambda array: array.delete(), donated)
        viewer._world.value = 1
        worlds, note = shown()
        assert worlds == [0] and "World 1 appears with" in note
        viewer.show(senses.states[2])
        assert shown() == ([1], "")
