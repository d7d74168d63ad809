"""Small captures, ray traced from analytic shapes so that fitting Gaussians to them is a fair test."""

from dataparsers.samples.rig import write_rig
from dataparsers.samples.room import write_room
from dataparsers.samples.stage import write_stage

__all__ = ["write_rig", "write_room", "write_stage"]
