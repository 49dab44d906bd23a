from pathlib import Path

import numpy as np
import pytest
import tsdf_fuse
from scenes import command
from tsdf_fuse import FusionWarning, InputError

SUITE = """\
options: {voxel: 0.06}
cases:
  room:
    dataset: data/room
    hold-out: 4
    reference: room.digest
    expect: {held_out.floaters: {max: 0.03}}
  missing: {dataset: nowhere, expect: {frames_lost: 0}}
"""


@pytest.mark.filterwarnings("ignore::tsdf_fuse.FusionWarning")
def test_a_suite_says_which_pose_moved_and_what_got_worse(in_checkout):
    Path("suite.yaml").write_text(SUITE)
    assert tsdf_fuse.run_suite("suite.yaml", "room", accept=True)
    pose = np.loadtxt("data/room/frame-000002.pose.txt")
    pose[2, 3] += 0.4
    np.savetxt("data/room/frame-000002.pose.txt", pose)

    result = tsdf_fuse.run_suite("suite.yaml", report="report.html")
    room, missing = result.cases.values()
    assert not result and missing.is_error and not room.is_error
    assert room.causes[-1] == "frame-000002: pose moved 400 mm"
    floaters = room.figures["held_out.floaters"]
    assert floaters.before < floaters.max < floaters.value and floaters.trend == "worse"
    assert "worse: " in str(result) and "`expect`" in str(result)
    assert "pose moved" in Path("report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="no case 'hall'"):
        tsdf_fuse.run_suite("suite.yaml", ["hall"])


def test_a_cases_warning_is_a_fusion_warning(in_checkout):
    Path("suite.yaml").write_text(SUITE.replace("0.06", "0.06, deskew: true"))
    with pytest.warns(FusionWarning, match="room: `deskew: true` does nothing"):
        result = tsdf_fuse.run_suite("suite.yaml", "room", accept=True)
    assert len(result.cases["room"].warnings) == 1


def test_held_out_frames_give_the_commands_scores(in_checkout):
    theirs = command("data/room", "--voxel", 0.06, "--hold-out", 4, "-o", "room.ply")["held_out"]
    volume = tsdf_fuse.fuse("data/room", voxel=0.06, hold_out=4)
    ours = tsdf_fuse.evaluate_on_frames(volume.mesh(), "data/room", hold_out=4)
    assert {name: value for name, value in vars(ours).items() if value is not None} == {
        name: value for name, value in theirs.items() if value is not None
    }
    with pytest.raises(InputError, match="texture"):
        tsdf_fuse.evaluate_on_frames(volume.mesh(texture=True, texel=0.1), "data/room")
