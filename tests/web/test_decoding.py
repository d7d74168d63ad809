"""The player's decoder against Python's, in both browsers."""

from contextlib import closing

from packuv_ns.core.scene_file import SceneFile
from tests.support import CHECKOUT
from tests.support.atlases import packing_for, travelling, wandering, write
from tests.support.browser import PATIENCE
from tests.support.commands import packuv
from tests.support.player import checksums, firefox, hosting, write_probe

CONFORMANCE = CHECKOUT / "docs/conformance"


def test_both_browsers_decode_the_same_integers_as_python(browser, tmp_path):
    files = sorted(CONFORMANCE.glob("version-*"))
    packing, deep = packing_for(0), packing_for(2, room=5000, layers=5)
    files += [write(tmp_path / "calm.mkv", packing, wandering(packing, 95, 300, 0.01), "h264")]
    files += [write(tmp_path / "restless.mkv", deep, travelling(deep, 33, 700), "huffyuv")]
    expected = []
    for number, file in enumerate(files):
        packuv("publish", file, tmp_path / str(number))
        with SceneFile(file) as scene:
            expected.append(checksums(scene))
    with hosting(tmp_path) as host, closing(browser.new_page()) as page:
        url = host.url(write_probe(tmp_path)) + "?" + "&".join(f"site={number}" for number in range(len(files)))
        page.goto(url)
        assert host.posts.get(timeout=PATIENCE) == expected
        with firefox(url):
            assert host.posts.get(timeout=PATIENCE) == expected
