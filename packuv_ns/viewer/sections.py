"""The panels that need only the scene."""

from collections.abc import Callable, Hashable

from viser import GuiApi

from packuv_ns.viewer.pictures import ATTRIBUTES, atlas_picture, fullness
from packuv_ns.viewer.reel import Moment, Reel
from splatcore.metrics import Image
from splatcore.viewer.board import Board
from splatcore.viewer.charts import bars, line

ALL = "all"


def atlas_section(
    gui: GuiApi, board: Board, reel: Reel, key: Callable[[], Hashable], moment: Callable[[], Moment]
) -> None:
    """`key` changes whenever `moment` would."""
    layers = [str(number) for number in range(reel.packing.grid.layers)]

    def atlas() -> Image:
        return atlas_picture(
            moment(), attribute.value, None if layer.value == ALL else int(layer.value), outlines.value
        )

    with gui.add_folder("Atlas"):
        attribute, layer = gui.add_dropdown("Attribute", tuple(ATTRIBUTES)), gui.add_dropdown("Layer", (ALL, *layers))
        outlines = gui.add_checkbox("Outlines", True)
        board.picture("Atlas", lambda: (key(), attribute.value, layer.value, outlines.value), atlas)
        board.picture(
            "Layers", key, lambda: bars("% of each layer's slots in use", layers, (100 * fullness(moment())).tolist())
        )


def history_section(gui: GuiApi, board: Board, reel: Reel) -> None:
    def chart(title: str, field: str, unit: float) -> Image | str:
        reports = list(reel.reports)
        if not reports:
            return "No frame is finished yet." if reel.live else "There is no log of the fit beside the file."
        values = [getattr(report, field) / unit for report in reports]
        return line(title, [report.index for report in reports], values, [report.keyframe for report in reports])

    with gui.add_folder("By frame"):
        board.picture("PSNR", lambda: len(reel.reports), lambda: chart("Training PSNR, dB", "psnr", 1))
        board.picture("Bytes", lambda: len(reel.reports), lambda: chart("Kilobytes", "bytes", 1000))
