"""The panels that need only the scene."""

from collections.abc import Callable, Hashable

from viser import GuiApi

from packuv_ns.viewer.frame_source import FrameSource, ShownFrame
from packuv_ns.viewer.pictures import ATTRIBUTES, atlas_picture, fullness
from splatcore.cameras.photo import Image
from splatcore.viewer.board import Board
from splatcore.viewer.charts import bars, line

ALL = "all"


def atlas_section(
    gui: GuiApi, board: Board, source: FrameSource, key: Callable[[], Hashable], shown: Callable[[], ShownFrame]
) -> None:
    """`key` changes whenever `shown` would."""
    layers = [str(number) for number in range(source.packing.grid.layers)]

    def atlas() -> Image:
        return atlas_picture(shown(), attribute.value, None if layer.value == ALL else int(layer.value), outlines.value)

    with gui.add_folder("Atlas"):
        attribute, layer = gui.add_dropdown("Attribute", tuple(ATTRIBUTES)), gui.add_dropdown("Layer", (ALL, *layers))
        outlines = gui.add_checkbox("Outlines", True)
        board.picture("Atlas", lambda: (key(), attribute.value, layer.value, outlines.value), atlas)
        board.picture(
            "Layers", key, lambda: bars("% of each layer's slots in use", layers, (100 * fullness(shown())).tolist())
        )


def history_section(gui: GuiApi, board: Board, source: FrameSource) -> None:
    def chart(title: str, field: str, unit: float) -> Image | str:
        reports = list(source.reports)
        if not reports:
            return "No frame is finished yet." if source.live else "There is no log of the fit beside the file."
        values = [getattr(report, field) / unit for report in reports]
        return line(title, [report.index for report in reports], values, [report.keyframe for report in reports])

    with gui.add_folder("By frame"):
        board.picture("PSNR", lambda: len(source.reports), lambda: chart("Training PSNR, dB", "psnr", 1))
        board.picture("Bytes", lambda: len(source.reports), lambda: chart("Kilobytes", "bytes", 1000))
