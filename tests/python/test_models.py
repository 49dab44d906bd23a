import numpy as np
import pytest
from scenes import CAMERA, HERE, ROOM, command, wall
from tsdf_fuse import FusionWarning, InputError, Photo, Volume, fuse


def test_a_textured_file_is_the_commands_whichever_way_its_photos_come(tmp_path):
    words = ("--voxel", 0.05, "--texture", "--triangles", 3000, "--up", "y")
    report = command(ROOM, *words, "-o", tmp_path / "a.glb", "--volume", tmp_path / "a.tsdf")
    options = {"texture": True, "triangles": 3000, "up": "y"}
    saved = fuse(ROOM, voxel=0.05).save_mesh([tmp_path / "b.glb", tmp_path / "b.html"], **options)
    Volume.load(tmp_path / "a.tsdf").save_mesh(tmp_path / "c.glb", photos=ROOM, **options)
    assert len({(tmp_path / f"{name}.glb").read_bytes() for name in "abc"}) == 1
    assert (saved.area, saved.enclosed_volume) == (report["area"], None)
    assert (tmp_path / "b.html").read_text().startswith("<!doctype html>")


def test_a_texture_comes_from_arrays_and_as_arrays():
    volume = Volume(0.02)
    volume.integrate_depth(wall(), CAMERA, HERE)
    color = np.zeros((48, 64, 3), np.uint8)
    color[:24, :, 0] = color[24:, :, 2] = 250
    mesh = volume.mesh(texture=True, photos=[Photo(color, CAMERA, HERE)], scale=10)
    (image,) = mesh.texture.images
    columns, rows = np.int32(mesh.texture.triangle_uvs.mean(1) * image.shape[1::-1]).T
    y = mesh.vertices[mesh.triangles, 1].mean(1)
    assert np.all(image[rows, columns, 0][y < -0.4] > 240)
    assert np.all(image[rows, columns, 2][y > 0.4] > 240)
    np.testing.assert_array_equal(mesh.mesh_from_world, np.diag([10, 10, 10, 1]))


def test_faults_are_worded_as_keywords(tmp_path):
    volume = Volume(0.02)
    volume.integrate_depth(wall(), CAMERA, HERE)
    with pytest.raises(InputError, match="`photos`"):
        volume.mesh(texture=True)
    with pytest.raises(InputError, match="`fill_holes`"):
        volume.mesh(fill_holes=-1)
    with pytest.raises(TypeError, match="trianglez"):
        volume.save_mesh(tmp_path / "a.ply", trianglez=5)
    with pytest.warns(FusionWarning, match="no texture") as caught:
        assert volume.mesh(preset="model").texture is None
    assert caught[0].filename == __file__
    assert volume.save_mesh(tmp_path / "a.stl", watertight=True).enclosed_volume > 0
