"""A video's frames in order: with their alpha, deinterlaced, and without those that damage has spoilt."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path

import av
from av.filter import Graph

# WebM keeps alpha in a second stream of packets, which FFmpeg's own decoders pass over.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


@dataclass(frozen=True)
class Decoded:
    frame: av.VideoFrame
    spoilt: bool
    """Whether it is damaged, or may be predicted from a frame that is."""


def decode(path: Path, stamp: int | None) -> Iterator[Decoded]:
    """Yield the frames from the keyframe at or before a timestamp, or from the start."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        packets = container.demux(stream)
        if stamp is not None:
            container.seek(stamp, stream=stream)
            # A transport stream has no index, so a seek in it lands on any packet.
            packets = dropwhile(lambda packet: packet.size and not packet.is_keyframe, packets)
        yield from _deinterlaced(_decoded(_decoder(stream), packets))


def _decoder(stream: av.VideoStream) -> av.VideoCodecContext:
    decoder = stream.cctx
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in ALPHA_DECODERS:
        decoder = av.VideoCodecContext.create(ALPHA_DECODERS[decoder.name], "r")  # type: ignore[assignment]
        for name in ("colorspace", "color_range", "color_primaries", "color_trc"):
            setattr(decoder, name, getattr(stream.cctx, name))
    # A rig keeps dozens of decoders open, and every decoder thread would hold frames of its own.
    decoder.thread_count = 1
    return decoder


def _decoded(decoder: av.VideoCodecContext, packets: Iterator[av.Packet]) -> Iterator[Decoded]:
    """Frames come out some packets late, so damage counts only once they have passed the keyframe that it follows."""
    spoilt, group, damaged = False, 0, list[int]()
    for packet in packets:
        group = packet.pts or 0 if packet.is_keyframe else group
        try:
            frames = decoder.decode(packet)
        except av.InvalidDataError:
            frames = []
            damaged.append(group)
        for frame in frames:
            ahead = [start for start in damaged if frame.pts is not None and start >= frame.pts]
            spoilt = frame.is_corrupt or ((spoilt or ahead != damaged) and not frame.key_frame)
            damaged = ahead
            yield Decoded(frame, spoilt)


def _deinterlaced(pictures: Iterator[Decoded]) -> Iterator[Decoded]:
    """Rebuild each interlaced frame at the time of its first field, with FFmpeg's bwdif, which looks a frame ahead."""
    graph, waiting = None, list[Decoded]()
    for picture in pictures:
        if graph is None and not picture.frame.interlaced_frame:
            yield picture
            continue
        graph = graph or _bwdif(picture.frame)
        waiting.append(picture)
        yield from _filtered(graph, picture.frame, waiting)
    if graph is not None:
        yield from _filtered(graph, None, waiting)


def _bwdif(frame: av.VideoFrame) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(frame, time_base=frame.time_base or Fraction(1))
    graph.link_nodes(source, graph.add("bwdif", mode="send_frame", deint="interlaced"), graph.add("buffersink"))
    graph.configure()
    return graph


def _filtered(graph: Graph, frame: av.VideoFrame | None, waiting: list[Decoded]) -> Iterator[Decoded]:
    graph.vpush(frame)
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            whole, source = graph.vpull(), waiting.pop(0)
            whole.pts = source.frame.pts  # The filter counts time in fields.
            yield Decoded(whole, source.spoilt)
