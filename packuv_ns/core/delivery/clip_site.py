"""A scene file as a site. Browsers do not all decode lossless video exactly, so they get the records bare."""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial

import msgspec
import numpy as np

from packuv_ns.core.delivery.opening import facing, framing
from packuv_ns.core.format import forms
from packuv_ns.core.format.header import VERSION
from packuv_ns.core.format.records import SEEK_INTERVAL, RecordMaker
from packuv_ns.core.format.texels import Texels
from packuv_ns.core.scene_file import SceneFile
from packuv_ns.core.standing import upright_of
from splatcore.errors import InputError
from splatcore.io.sound import m4a_bytes
from splatcore.publish import manifest
from splatcore.publish.site import POSTER, SOUND, Site, site_of

DAMAGE = bytes(16)  # is a record that fails its checksum


class ClipSite:
    """`kept` yields each frame's texels, where those are not all of the scene's. `isolated` has the view frame them."""

    def __init__(self, scene: SceneFile, kept: Iterator[Texels] | None = None, isolated: bool = False) -> None:
        self._scene, self._kept, old = scene, kept, scene.header
        self._first = next(kept) if kept else scene.texels(0)
        self._as_stored = not (kept or scene.sliced) and (old.version, old.seek_interval) == (VERSION, SEEK_INTERVAL)
        capacity = old.capacity or max(len(scene.texels(index)) for index in range(len(scene)))
        changed = {"version": VERSION, "fps": scene.fps, "capacity": capacity, "seek_interval": SEEK_INTERVAL}
        # Where on Earth it was is not for every visitor.
        self._header = msgspec.structs.replace(old, capture_origin=None, **changed)
        self._shown, self._axes = scene.packing.unpack(self._first), upright_of(scene).axes
        forward = np.array(old.viewpoint.forward) if old.viewpoint else self._axes[1]
        own = None if isolated and len(self._first) else facing(scene)
        self._start = own or framing(scene, self._shown.means, forward)

    def published(self, title: str, url: str, sound: bool) -> Site:
        """Return a site whose files must be made once each, in order."""
        return self._site(title, partial(self._group, RecordMaker(self._header)), sound, False, url)

    def played(self, title: str, growing: bool) -> Site:
        """Return a site whose files can be made in any order, and whose whole frames play though others are damaged."""
        return self._site(title, self._group_or_damage, not growing, growing, "")

    def _site(
        self, title: str, group: Callable[[range], Iterator[bytes]], sound: bool, growing: bool, url: str
    ) -> Site:
        scene, frames = self._scene, range(len(self._scene))

        def whole_group(first: int) -> bytes:
            return b"".join(group(frames[first : first + SEEK_INTERVAL]))

        content: dict[str, Callable[[], bytes]] = {
            f"frames/{first}.bin": partial(whole_group, first) for first in frames[::SEEK_INTERVAL]
        }
        clip = manifest.Clip(self._header.text(), len(scene), forms.record_size(self._header), growing=growing)
        if sound and scene.sound:
            clip.sound, content[SOUND] = SOUND, cache(partial(m4a_bytes, scene.sound, len(scene) / scene.fps))
        world = self._axes.tolist(), scene.packing.quantizer.distance, scene.near
        described = manifest.Manifest(manifest.VERSION, title, POSTER, *world, self._start, clip)
        return site_of(described, lambda: self._shown, content, url)

    def _group(self, maker: RecordMaker, frames: range) -> Iterator[bytes]:
        tag, made = self._header.text(), (maker.record(index, self._texels(index)) for index in frames)
        for record in self._scene.records(frames) if self._as_stored else made:
            yield record.to_bytes(tag).tobytes()

    def _texels(self, index: int) -> Texels:
        return self._first if not index else next(self._kept) if self._kept else self._scene.texels(index)

    def _group_or_damage(self, frames: range) -> Iterator[bytes]:
        try:
            yield from self._group(RecordMaker(self._header), frames)
        except InputError as error:
            print(f"Error: {error}", file=sys.stderr)
            yield DAMAGE
