"""The player's buttons, keys, gestures, links and headset."""

import json

import numpy as np
import pytest

from tests.support import WEB
from tests.support.player import Watcher, hosting, opened

HEADSET = """
window.device = new IWER.XRDevice(IWER.metaQuest3, { stereoEnabled: true });
device.installRuntime({ forceInstall: true });
"""


def stance(watcher):
    view = watcher("player.view")
    return np.array(view["position"]), np.array(view["target"])


def drag(page, button="left"):
    page.mouse.move(200, 100)
    page.mouse.down(button=button)
    page.mouse.move(260, 120, steps=2)
    page.mouse.up(button=button)


def test_buttons_and_keys_move_through_time(browser, host, site):
    with opened(browser, host, site) as watcher:
        page = watcher.page

        def frame():
            return round(30 * watcher("player.currentTime"), 2)

        page.get_by_role("slider", name="Frame").fill("40")
        watcher.button("Next frame").click()
        assert frame() == 41
        for key, expected in ((",", 40), ("ArrowLeft", 39), ("ArrowRight", 40), ("End", 130), ("j", 0), (",", 0)):
            page.keyboard.press(key)
            assert frame() == expected, key
        page.get_by_label("Speed").select_option("0.5")
        page.keyboard.press("<")
        watcher.button("Loop").click()
        page.mouse.click(200, 100)
        page.keyboard.press("Space")
        assert watcher("[player.playbackRate, player.loop, player.paused]") == [0.25, False, False]
        watcher.button("Full screen").click()
        watcher.until("document.fullscreenElement == player")


def test_the_mouse_orbits_and_flies_and_a_link_comes_back_to_it(browser, host, site):
    with opened(browser, host, site) as watcher:
        page, (eye, target) = watcher.page, stance(watcher)
        up, radius = json.loads((site / "scene.json").read_text())["axes"][2], np.linalg.norm(eye - target)
        drag(page)
        moved, same = stance(watcher)
        assert np.allclose(same, target, atol=1e-4) and np.linalg.norm(moved - target) == pytest.approx(radius, 1e-4)
        # The scene follows the hand: to the right and down, so the eye goes to the left and up.
        assert (moved - eye) @ np.cross(target - eye, up) < 0 < (moved - eye) @ up
        page.mouse.wheel(0, -200)
        watcher.until(f"Math.hypot(...player.view.position.map((x, i) => x - player.view.target[i])) < {0.8 * radius}")
        drag(page, "right")
        eye, target = stance(watcher)
        assert not np.allclose(same, target, atol=0.01)

        watcher.button("Fly, not orbit").click()
        drag(page)
        same, turned = stance(watcher)
        assert np.allclose(same, eye, atol=1e-4) and not np.allclose(turned, target, atol=0.01)
        page.keyboard.down("w")
        watcher.until(f"Math.abs(player.view.position[0] - {eye[0]}) > 0.01")
        page.keyboard.up("w")
        way = stance(watcher)[0] - eye
        assert way @ (turned - eye) == pytest.approx(np.linalg.norm(way) * np.linalg.norm(turned - eye), 1e-3)

        picture = watcher.seek(1.5).picture()
        watcher.button("Share").click()
        link = page.get_by_label("A link to this moment and viewpoint").input_value()
    with Watcher(browser, link).hear("loadeddata") as watcher:
        assert watcher("[player.currentTime, player.paused]") == [1.5, True]
        assert np.abs(watcher.picture().astype(int) - picture).mean() < 0.2


def test_fingers_work_at_the_size_of_a_phone(browser, host, site):
    with opened(browser, host, site, size=(320, 568), has_touch=True, is_mobile=True) as watcher:
        session, (eye, target) = watcher.page.context.new_cdp_session(watcher.page), stance(watcher)

        def swipe(start, end):
            for kind, points in (("touchStart", start), ("touchMove", end), ("touchEnd", [])):
                touches = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
                session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
            watcher("await new Promise(requestAnimationFrame)")
            return stance(watcher)

        moved, same = swipe([(100, 200)], [(180, 200)])
        assert np.allclose(same, target, atol=1e-4) and not np.allclose(moved, eye, atol=0.1)
        near, seen = swipe([(130, 200), (190, 200)], [(100, 200), (220, 200)])
        assert np.linalg.norm(near - seen) == pytest.approx(np.linalg.norm(eye - target) / 2, 0.05)
        boxes = [button.bounding_box() for button in watcher.page.get_by_role("button").all()]
        assert len(boxes) == 9 and all(b["width"] >= 24 and b["x"] >= 0 and b["x"] + b["width"] <= 320 for b in boxes)
        watcher.button("Play").tap()
        assert not watcher("player.paused")


def test_another_origin_embeds_it_by_the_snippet(browser, host, site, tmp_path):
    snippet = (site / "embed.html").read_text().replace('src="', f'src="{host.url(site)}/')
    (tmp_path / "page.html").write_text(f"<!doctype html><meta charset='utf-8'>{snippet}")
    with hosting(tmp_path) as other, browser.new_page() as page:
        page.goto(other.url(tmp_path / "page.html"))
        page.frames[1].wait_for_function("document.querySelector('splat-player')?.currentTime > 0.1")


def test_an_emulated_headset_gets_a_picture_for_each_eye(browser, host, site):
    with opened(browser, host, site) as watcher:
        assert not watcher.button("Headset").is_visible()
    emulator = f"{(WEB / 'node_modules/iwer/build/iwer.min.js').read_text()};{HEADSET}"
    with opened(browser, host, site, scripts=[emulator]) as watcher:
        flat, (eye, _) = watcher.picture(), stance(watcher)
        watcher.button("Headset").click()
        watcher.until("device.activeSession")
        left, right = np.split(watcher.picture().astype(int), 2, 1)
        assert left.std() > 10 and 0.2 < np.abs(left - right).mean() < np.abs(left - right[::-1]).mean() / 2
        watcher("device.quaternion.set(0, 0.6, 0, 0.8)")
        assert np.abs(watcher.picture()[:, : len(left[0])] - left).mean() > 3

        watcher("device.controllers.left.updateAxes('thumbstick', 0, -1)")
        watcher.until(f"Math.abs(player.view.position[0] - {eye[0]}) > 0.02")
        watcher("device.controllers.left.updateAxes('thumbstick', 0, 0)")
        watcher("device.controllers.right.updateButtonValue('trigger', 1)")
        watcher.page.wait_for_timeout(200)
        watcher("device.controllers.right.updateButtonValue('trigger', 0)")
        watcher.until("!player.paused")
        watcher("await device.activeSession.end()")
        watcher.seek(0).button("Opening view").click()
        assert np.abs(watcher.picture().astype(int) - flat).mean() < 0.5
