"""A published clip in Chromium: its pictures, its streaming, and the element's interface."""

import shutil
import threading

import numpy as np

from splatcore.cameras.lens import Lens
from splatcore.metrics.image import psnr
from splatcore.render.gaussians import Gaussians
from tests.support.player import SIZE, opened
from tests.support.scenes import posed

LENS = Lens("pinhole", *SIZE, 300.0, 300.0, SIZE[0] / 2, SIZE[1] / 2)
SOUND = "const Real = Audio; Audio = function () { return (window.sound = new Real()) }"


def test_it_draws_what_python_draws_at_frames_and_between_them(browser, host, site, clip):
    with opened(browser, host, site) as watcher:
        for seed, frame in enumerate([0, 95, 2.25, 1]):
            camera = posed(LENS, seed)
            shown = watcher.look(camera).seek(frame / 30).picture()
            score = psnr(shown, clip.render(camera, frame).pixels())
            plain = Gaussians(clip[int(frame)].rows[:, :14].contiguous())
            wrong = [clip.render(camera, other).pixels() for other in (plain, int(frame) + 1)]
            assert score > 30 and all(psnr(shown, other) < score - 3 for other in wrong), frame


def test_a_frame_that_comes_with_a_sort_is_still_drawn(browser, host, site):
    """Each is asked for while the engine is sorting the one before."""
    with opened(browser, host, site) as watcher:
        calm = [watcher.seek(frame / 30).picture() for frame in range(4)]
        for frame in range(4):
            watcher(
                """{ for (const time of argument) {
                  player.currentTime = time / 30;
                  await new Promise(requestAnimationFrame);
                }}""",
                [2.5, 0.5, 1.5, frame],
            )
            watcher.until("!player.seeking")
            assert psnr(watcher.picture(), calm[frame]) > 45, frame


def test_it_follows_the_media_element(browser, host, site):
    with opened(browser, host, site) as watcher:
        assert watcher("[player.duration, player.paused, player.ended, player.loop]") == [130 / 30, True, False, True]
        watcher.seek(4)("{ player.loop = false; await player.play() }")
        watcher.until("heard.includes('timeupdate') && heard.includes('ended')")
        assert watcher("[player.currentTime, player.paused, player.ended]") == [130 / 30, True, True]
        assert watcher("(await player.play(), player.currentTime)") == 0
        watcher.seek(4.2)("{ player.loop = true; await player.play() }")
        watcher.until("player.currentTime < 4")
        assert "ended" not in watcher("heard")

        watcher.seek(1)("{ player.playbackRate = 0.1; window.begun = performance.now(); await player.play() }")
        watcher.until("player.currentTime > 1.05")
        assert watcher("(player.currentTime - 1) / (performance.now() - begun) * 1000") < 0.15

        watcher("{ heard.length = 0; player.remove(); document.body.append(player) }")
        watcher.hear("loadeddata")("{ player.src = 'elsewhere/' }")
        assert "scene.json is missing" in watcher.hear("error").page.get_by_role("alert").inner_text()


def test_a_seek_fetches_only_its_own_group(browser, host, site):
    with opened(browser, host, site) as watcher:
        assert host.frames_asked() == ["0.bin"]
        watcher.seek(100 / 30).seek(92 / 30)
        assert host.frames_asked() == ["0.bin", "90.bin"]


def test_a_slow_link_buffers_and_a_dropped_request_is_tried_again(browser, host, site, clip):
    host.drops |= {"scene.json": 1, "0.bin": 1, "30.bin": 2}
    host.gates["30.bin"] = gate = threading.Event()
    with opened(browser, host, site, "") as watcher:
        watcher.until("player.currentTime > 0.9 && player.readyState < 2")
        watcher.page.get_by_role("progressbar").wait_for()
        held = watcher("player.currentTime")
        watcher.page.wait_for_timeout(300)
        assert watcher("player.currentTime") == held and "waiting" in watcher("heard")
        gate.set()
        watcher.until(f"player.currentTime > {held + 0.5}")
        assert not any(host.drops.values()) and "error" not in watcher("heard")


def test_a_damaged_or_missing_file_gets_a_message_and_the_rest_plays(browser, host, site, tmp_path):
    frames = shutil.copytree(site, tmp_path / "site") / "frames"
    (frames / "60.bin").unlink()
    content = bytearray((frames / "90.bin").read_bytes())
    content[-3] ^= 1
    (frames / "90.bin").write_bytes(content)
    with opened(browser, host, frames.parent) as watcher:
        alert = watcher.page.get_by_role("alert")
        for frame, message in ((70, "60.bin is missing"), (119, "90.bin is damaged at frame 119")):
            watcher("{ player.currentTime = argument }", frame / 30)
            assert message in watcher.hear("error")("player.error.message") and message in alert.inner_text()
        watcher.seek(118 / 30)("{ player.currentTime = 119 / 30 }")
        watcher.hear("error")
        shutil.copy(site / "frames/90.bin", frames)
        watcher.button("Try again").click()
        assert watcher.hear("seeked")("player.error") is None and not alert.is_visible()


def test_the_sound_keeps_to_the_picture_from_a_host_without_ranges(browser, host, site):
    host.drops["sound.m4a"] = 1
    with opened(browser, host, site, scripts=[SOUND]) as watcher:
        watcher.until("sound.src.startsWith('blob:') && sound.readyState > 2")
        for start in (3, 0.5):
            watcher.seek(start).button("Play").click()
            watcher.until(f"!sound.paused && sound.currentTime > {start + 0.3} && sound.currentTime < {start + 1.3}")
            gaps = [
                watcher("(await new Promise(requestAnimationFrame), sound.currentTime - player.currentTime)")
                for _ in range(9)
            ]
            assert abs(np.median(gaps)) < 1 / 30
        assert watcher("sound.webkitAudioDecodedByteCount") > 0
        watcher.button("Pause").click()
        watcher.until("sound.paused")
        watcher.button("Mute").click()
        assert watcher("[player.muted, sound.muted]") == [True, True]
