import laspy
import numpy as np
import pytest
from scenes import digests, plane
from tsdf_fuse import InputError, Volume, fuse

POINTS, NORMALS, COLORS = plane()
UTM = np.array([494428.0, 4877455.0, 131.0])


def expected(pose=None, **arrays):
    volume = Volume(0.02)
    volume.integrate_points(POINTS, np.eye(4) if pose is None else pose, **arrays)
    return digests(volume)


def fused(file):
    return digests(fuse(file, voxel=0.02, sensor_position=(0, 0, 0)))


def write_las(file, version, point_format, levels=257):
    cloud = laspy.create(point_format=point_format, file_version=version)
    cloud.header.offsets, cloud.header.scales = UTM, [1 / 1024] * 3
    cloud.x, cloud.y, cloud.z = (np.vstack([POINTS, [0, 0, 0.5]]) + UTM).T
    cloud.withheld = np.arange(len(POINTS) + 1) == len(POINTS)
    has_color = "red" in cloud.point_format.dimension_names
    if has_color:
        cloud.red, cloud.green, cloud.blue = np.vstack([COLORS, [0, 0, 0]]).T * levels
    cloud.write(file)
    return has_color


@pytest.mark.parametrize("point_format", range(11))
def test_each_format_of_las_keeps_far_coordinates_and_colours(point_format, tmp_path):
    version = "1.1" if point_format < 2 else f"1.{min(point_format // 2 + 1, 4)}"
    has_color = write_las(tmp_path / "a.las", version, point_format, 257 if point_format % 2 else 1)
    pose = np.eye(4)
    pose[:3, 3] = UTM
    assert digests(fuse(tmp_path / "a.las", voxel=0.02, sensor_position=UTM)) == expected(
        pose, color=COLORS if has_color else None
    )


def test_a_las_file_that_is_cut_off_is_refused(tmp_path):
    file = tmp_path / "a.las"
    write_las(file, "1.2", 2)
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"a.las: the file is cut off"):
        fuse(file)


INTENSITY = np.arange(len(POINTS)) % 200


@pytest.mark.parametrize(
    ("name", "columns", "style", "arrays"),
    [
        ("a.xyz", [], {}, {}),
        ("a.xyz", [INTENSITY], {"delimiter": ",", "newline": "\r\n"}, {}),
        ("a.xyz", [COLORS, NORMALS], {"delimiter": "\t"}, {"color": COLORS, "normals": NORMALS}),
        ("a.xyzn", [NORMALS], {}, {"normals": NORMALS}),
        ("a.xyzrgb", [COLORS / 255], {}, {"color": COLORS}),
        (
            "a.xyz",
            [INTENSITY, COLORS],
            {"header": "X,Y,Z,Intensity,R,G,B", "comments": "//", "delimiter": ","},
            {"color": COLORS},
        ),
        (
            "a.pts",
            [INTENSITY, COLORS],
            {"header": str(len(POINTS)), "comments": ""},
            {"color": COLORS},
        ),
    ],
)
def test_clouds_in_text(name, columns, style, arrays, tmp_path):
    np.savetxt(tmp_path / name, np.column_stack([POINTS, *columns]), **style)
    assert fused(tmp_path / name) == expected(**arrays)


def test_decimal_commas_are_no_separators(tmp_path):
    (tmp_path / "a.xyz").write_text(
        "".join(f"{x:.8f};{y:.8f};{z:.8f}\n".replace(".", ",") for x, y, z in POINTS)
    )
    assert fused(tmp_path / "a.xyz") == expected()


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.pts", "3\n0 0 1\n0 1 1\n", "announces 3 points, and holds 2"),
        ("a.xyz", "0.125 0.25 1\n" * 30_000 + "0 1\n", "line 30001"),
        ("a.xyz", "north east up\n0 0 1\n", "does not name the 3 columns"),
        ("a.e57", "ASTM-E57", "CloudCompare"),
    ],
    ids=range(4),
)
def test_bad_clouds_are_explained(name, text, words, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=words):
        fuse(tmp_path / name)
