"""What the command does besides fusing, and the conventions that it takes."""

import pydoc
import warnings

import numpy as np
import pytest
import tsdf_fuse
from PIL import Image
from scenes import CAMERA_MATRIX, POSE, ROOM, command, digests, fused_depth, room, slope
from tsdf_fuse import FusionWarning, InputError, Volume

DEPTHS, CAMERA, POSES, COLORS = room()


def fused(frames=np.s_[:], poses=POSES, **keywords):
    volume = Volume(0.06)
    volume.integrate_depth(DEPTHS[frames], CAMERA, poses[frames], max_depth=4, **keywords)
    return volume


def test_short_poses_and_padded_intrinsics_are_the_same():
    padded = np.eye(4)
    padded[:3, :3] = CAMERA_MATRIX
    assert fused_depth(slope()[0], padded, POSE[:3]) == fused_depth(slope()[0])
    with pytest.raises(InputError, match="pose or a projection"):
        fused_depth(slope()[0], POSE)


def test_masks_and_the_edge_filter_give_the_commands_digest(tmp_path):
    mask = np.indices(DEPTHS.shape[1:]).sum(0) % 50 > 9
    Image.fromarray(mask).save(tmp_path / "mask.png")
    options = ["--voxel", 0.06, "--noise", 0.003, "--drop-edges", "--masks", tmp_path / "mask.png"]
    wanted = command(ROOM, *options, "--volume", tmp_path / "v.tsdf")["digest"]
    for given in (mask, np.stack([mask] * len(DEPTHS)) * 0.5):
        assert fused(mask=given, drop_edges=True, noise=0.003).digest() == wanted


@pytest.mark.parametrize(
    ("poses", "words", "cure"),
    [
        (np.linalg.inv(POSES), "invert_poses", {"invert_poses": True}),
        (POSES * [1, -1, -1, 1], "`camera_axes` opengl", {"camera_axes": "opengl"}),
    ],
)
def test_a_stack_whose_views_disagree_gets_advice_that_works(poses, words, cure):
    with pytest.warns(FusionWarning, match=words):
        fused(poses=poses)
    assert tsdf_fuse.compare(
        fused(poses=poses, **cure), fused(), max_unmatched=0.01, max_over=0.01, tolerance=1e-3
    )


def test_compare_names_the_frame_and_draws_the_difference(tmp_path):
    names = [f"view {i}" for i in range(len(POSES))]
    fused(name=names).save(tmp_path / "a.tsdf")
    moved = POSES.copy()
    moved[2, 0, 3] += 0.02
    result = tsdf_fuse.compare(tmp_path / "a.tsdf", fused(poses=moved), diff=tmp_path / "d.png")
    assert not result and result.changed > 1000
    assert str(result).endswith("Why: 7 frames equal; view 2: pose moved 20 mm")
    assert Image.open(tmp_path / "d.png").size == (960, 720)


def test_merge_is_exact_and_leaves_its_inputs(tmp_path):
    first, second = fused(slice(4)), fused(slice(4, None))
    second.save(tmp_path / "second.tsdf")
    whole = tsdf_fuse.merge([first, tmp_path / "second.tsdf"])
    assert digests(whole) == digests(fused()) and first.frame_count == 4
    assert digests(tsdf_fuse.merge([whole], subtract=[second])) == digests(first)
    with pytest.warns(FusionWarning, match="count again"):
        tsdf_fuse.merge([first, first])
    with pytest.raises(InputError, match="voxel"):
        tsdf_fuse.merge([first, Volume(0.1)])


def test_grids_bounds_and_bytes_are_the_commands(tmp_path):
    volume = fused()
    volume.save(tmp_path / "v.tsdf")
    command("export", tmp_path / "v.tsdf", "-o", tmp_path / "theirs.npz")
    volume.save_grid(tmp_path / "ours.npz")
    grid = volume.grid()
    for name in ("theirs", "ours"):
        with np.load(tmp_path / f"{name}.npz") as saved:
            np.testing.assert_array_equal(saved["tsdf"], grid.distance)
            np.testing.assert_array_equal(saved["origin"], grid.origin)
    info = command("info", tmp_path / "v.tsdf")
    assert volume.bounds == (*info["bounds"]["min"], *info["bounds"]["max"])
    assert volume.nbytes == 4096 * info["blocks"] and Volume().bounds is None


def test_evaluate_gives_the_commands_scores(tmp_path):
    volume = fused()
    volume.save_mesh(tmp_path / "all.ply")
    fused(slice(4)).save_mesh(tmp_path / "half.ply")
    files = tmp_path / "half.ply", tmp_path / "all.ply"
    theirs = command(
        "evaluate", files[0], "--reference", files[1], "--samples", 3000, "--threshold", "0.01,0.03"
    )
    ours = tsdf_fuse.evaluate(*files, samples=3000, threshold=[0.01, 0.03])
    assert (ours.chamfer, ours.scores[1].recall) == (
        theirs["chamfer"],
        theirs["scores"][1]["recall"],
    )

    mesh = volume.mesh()
    with pytest.warns(FusionWarning, match="`align` similar"):
        tsdf_fuse.evaluate(mesh.vertices * 100, mesh, samples=500)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        aligned = tsdf_fuse.evaluate(mesh.vertices * 100, mesh, samples=500, align="similar")
    assert aligned.accuracy.mean < 1e-4


def test_help_shows_names_and_not_their_expansions():
    text = pydoc.render_doc(tsdf_fuse, renderer=pydoc.plaintext)
    assert "_SupportsArray" not in text and "depth: 'AnyArray'" in text
