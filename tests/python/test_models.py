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


def test_an_object_is_the_commands(tmp_path):
    command(ROOM, "--preset", "object", "--refine=false", "-o", tmp_path / "a.glb")
    volume = fuse(ROOM, preset="object", refine=False)
    volume.save_mesh(tmp_path / "b.glb", preset="object")
    assert (tmp_path / "a.glb").read_bytes() == (tmp_path / "b.glb").read_bytes()
    # The cameras circle a table of 1 m by 0.6 m, which is 0.77 m high with its vase.
    size = np.ptp(volume.mesh(preset="object").vertices, axis=0)
    np.testing.assert_allclose(size, (1, 0.77, 0.6), atol=0.06)
    with pytest.raises(InputError, match=r"do not circle.*`region`"):
        fuse(ROOM, preset="object", frames=slice(0, 1))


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
