"""`python -m dataparsers.samples rig|room|stage OUT`"""

import sys

import tyro

from dataparsers.samples import write_rig, write_room, write_stage
from splatcore.errors import InputError

if __name__ == "__main__":
    try:
        tyro.extras.subcommand_cli_from_dict({"rig": write_rig, "room": write_room, "stage": write_stage})
    except (InputError, OSError) as error:
        sys.exit(str(error))
