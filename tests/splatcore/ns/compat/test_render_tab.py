"""Camera paths made in the viewer's Render tab, in headless Chromium."""

import gc
import json
import shutil

import numpy as np
import pytest
from nerfstudio.viewer import render_panel
from scipy.spatial.transform import Rotation, Slerp

from tests.support.browser import chromium, until, viewing
from tests.support.commands import call, packuv

FRAMES = 60  # from one keyframe to the next: nerfstudio's two seconds, at 30 a second
PLACES = np.array([[2.0, 1, 0.5], [-1, 3, 1], [-2, -2, 0], [3, -1, 2]])  # in the page's units, ten to the path's one


@pytest.fixture(scope="module", params=["packuv_run", "padgs_run"])
def opened_tab(request, tmp_path_factory):
    run = shutil.copytree(request.getfixturevalue(request.param), tmp_path_factory.mktemp("viewed") / "run")
    packuv("relink", run)
    with chromium() as browser, viewing(browser, run) as (page, viewer):
        page.press("Render")
        yield RenderTab(page, viewer, run)


@pytest.fixture
def tab(opened_tab):
    opened_tab.tick("Loop", False)
    opened_tab.tick("Show spline", True)
    opened_tab.clear()
    return opened_tab


class RenderTab:
    def __init__(self, page, viewer, run):
        self.page, self.run, server = page, run, viewer.viser_server
        (self.client,) = server.get_clients().values()
        paths = (found for found in gc.get_objects() if type(found) is render_panel.CameraPath)
        self.path = next(path for path in paths if path._server is server)  # The tab keeps it to itself.

    def keyframes(self):
        return len(self.path._keyframes)

    def tick(self, label, value):
        box = self.page.row(label).locator("input[type=checkbox]")
        if box.is_checked() != value:
            box.dispatch_event("click")
            self.page._sent()

    def clear(self):
        self.page.press("Clear Keyframes")
        self.page.press("Yes")
        until(self.keyframes, lambda count: count == 0)
        self.page.page.get_by_text("Yes", exact=True).wait_for(state="detached")

    def add(self, *places):
        """Stand at each place, looking at the origin, and add a keyframe there."""
        for place in places:
            camera, count = self.client.camera, self.keyframes()
            with self.client.atomic():
                camera.position, camera.look_at = place, np.zeros(3)
            self.page.page.wait_for_timeout(400)  # The page moves, and reports where it is.
            until(lambda place=place, camera=camera: np.allclose(camera.position, place, atol=1e-3))
            self.page.press("Add Keyframe")
            until(self.keyframes, (count + 1).__eq__)

    def save(self, name, frames):
        until(self.page.number("Duration (sec)").input_value, lambda seconds: float(seconds) == frames / 30)
        self.page.enter("Render name", name)
        self.page.press("Generate Command")
        self.page.page.get_by_text("ns-render camera-path").wait_for()
        self.page.press("Close")
        self.page.page.get_by_text("ns-render camera-path").wait_for(state="detached")
        path = json.loads((self.run / f"camera_paths/{name}.json").read_text())
        poses = np.array([camera["camera_to_world"] for camera in path["camera_path"]]).reshape(-1, 4, 4)
        assert len(poses) == frames
        return 10 * poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3])


def facing_the_origin(places):
    """nerfstudio's cameras look along −z, with x level."""
    back = places / np.linalg.norm(places, axis=1, keepdims=True)
    right = np.cross([0, 0, 1], back)
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    return Rotation.from_matrix(np.stack([right, np.cross(back, right), back], -1))


def assert_straight(path, places):
    positions, turns = path
    share = np.arange(FRAMES) / FRAMES
    assert np.allclose(positions, places[0] + share[:, None] * (places[1] - places[0]), atol=0.01)
    assert turns.approx_equal(Slerp([0, 1], facing_the_origin(places))(share), atol=0.01).all()


def test_two_keyframes_give_a_straight_path_that_renders(tab, tmp_path):
    tab.add(*PLACES[:2])
    assert_straight(tab.save("two", FRAMES), PLACES[:2])
    files = ["--camera-path-filename", tab.run / "camera_paths/two.json", "--output-path", tmp_path / "two.mp4"]
    call("ns-render", "camera-path", "--load-config", tab.run / "config.yml", *files, "--downscale-factor", 30)
    assert (tmp_path / "two.mp4").stat().st_size > 1000


@pytest.mark.parametrize("shown", [True, False])
def test_a_path_after_clear_keyframes_has_nothing_of_the_old_one(tab, shown):
    tab.add(*PLACES[:3])
    tab.tick("Show spline", shown)
    tab.clear()
    tab.add(*PLACES[:1:-1])
    assert_straight(tab.save(f"cleared-{shown}", FRAMES), PLACES[:1:-1])


@pytest.mark.parametrize("ticked", ["before", "after"])
def test_a_loop_passes_each_keyframe_and_comes_back(tab, ticked):
    tab.add(*PLACES[:2])
    tab.tick("Loop", ticked == "before")
    tab.add(PLACES[2])
    tab.tick("Loop", True)
    positions, turns = tab.save(ticked, 3 * FRAMES)
    places = PLACES[:3]
    assert np.allclose(positions[::FRAMES], places, atol=0.01)
    assert turns[::FRAMES].approx_equal(facing_the_origin(places), atol=0.01).all()
    # Halfway from b to c, a Catmull–Rom curve through a, b, c, d is at (9b + 9c − a − d) / 16.
    halfway = (9 * places + 9 * np.roll(places, -1, 0) - 2 * np.roll(places, 1, 0)) / 16
    assert np.allclose(positions[FRAMES // 2 :: FRAMES], halfway, atol=0.01)
    assert np.linalg.norm(positions[-1] - places[0]) < 0.1 and (turns[-1].inv() * turns[0]).magnitude() < 0.1
