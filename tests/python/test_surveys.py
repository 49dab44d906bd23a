import re
import sqlite3
import struct
from pathlib import Path

import laspy
import numpy as np
import pytest
from laspy.vlrs.vlrlist import VLRList
from scenes import ROOT, command, digests, plane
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


FOOT, US_FOOT = 0.3048, 1200 / 3937


def geo_keys(keys):
    entries = [number for key, value in keys.items() for number in (key, 0, 1, value)]
    data = struct.pack(f"<{4 + len(entries)}H", 1, 1, 0, len(keys), *entries)
    return laspy.VLR("LASF_Projection", 34735, "", data)


def wkt(text):
    return laspy.VLR("LASF_Projection", 2112, "", text.encode() + b"\0")


def survey(points, records=(), scales=(1e-4,) * 3, point_format=1):
    cloud = laspy.create(point_format=point_format, file_version="1.4")
    cloud.header.offsets, cloud.header.scales = points.min(0), scales
    cloud.x, cloud.y, cloud.z = points.T
    cloud.vlrs.extend(records)
    return cloud


def from_above(file):
    mesh = file.with_suffix(".ply")
    return command(file, "--view-direction", "0,0,-1", "--voxel", 0.02, "-o", mesh)


def assert_is_the_plane(file):
    vertices = fuse(file, view_direction=(0, 0, -1), voxel=0.02).mesh().vertices
    np.testing.assert_allclose(vertices.min(0), POINTS.min(0) + UTM, atol=0.05, rtol=0)
    np.testing.assert_allclose(vertices.max(0), POINTS.max(0) + UTM, atol=0.05, rtol=0)


GEOGCS = 'GEOGCS["NAD83",DATUM["d",SPHEROID["s",6378137,298.3]],UNIT["degree",0.0174532925199433]]'
IN_FEET = f'PROJCS["a [UNIT], b",{GEOGCS},PROJECTION["p"],UNIT["foot",0.3048]]'
IN_METRES = f'PROJCS["zone",{GEOGCS},UNIT["metre",1]]'
WKT2 = """PROJCRS["zone",
    BASEGEOGCRS["NAD83", DATUM["d", ELLIPSOID["s", 6378137, 298.3, LENGTHUNIT["metre", 1]]]],
    CONVERSION["c", PARAMETER["False easting", 2000000, LENGTHUNIT["metre", 1]]],
    CS[Cartesian, 2],
        AXIS["(E)", east, LENGTHUNIT["US survey foot", 0.304800609601219]],
        AXIS["(N)", north, LENGTHUNIT["US survey foot", 0.304800609601219]]]"""
WGS84 = 'GEOGCRS["WGS 84",CS[ellipsoidal,2],AXIS["lat",north],ANGLEUNIT["degree",0.01745]]'


@pytest.mark.parametrize(
    ("records", "across", "up"),
    [
        ([], 1, 1),
        ([geo_keys({1024: 1, 3072: 32767, 3076: 9002})], FOOT, FOOT),
        ([geo_keys({3072: 2227, 3076: 9003, 4099: 9001})], US_FOOT, 1),
        ([geo_keys({3072: 2227})], US_FOOT, US_FOOT),
        ([geo_keys({3072: 2227, 3076: 9001})], 1, 1),
        ([geo_keys({3072: 32610, 4096: 6360})], 1, US_FOOT),
        ([geo_keys({3072: 2992, 4096: 5103})], FOOT, FOOT),
        ([geo_keys({1024: 2, 2048: 4326})], 1, 1),
        ([wkt(IN_FEET)], FOOT, FOOT),
        ([wkt(f'COMPD_CS["c",{IN_METRES},VERT_CS["v",UNIT["Foot_US",0.3048006]]]')], 1, US_FOOT),
        ([wkt(f'{IN_FEET},VERTCS["v",UNIT["Meter",1.0]]')], FOOT, 1),
        ([wkt(f'{IN_METRES[:-1]},VERTCS["v",UNIT["US survey foot",1.0]]]')], 1, US_FOOT),
        ([wkt(WKT2)], US_FOOT, US_FOOT),
        ([wkt(f"BOUNDCRS[SOURCECRS[{WKT2}],TARGETCRS[{WGS84}]]")], US_FOOT, US_FOOT),
    ],
)
def test_a_las_file_is_fused_in_metres(records, across, up, tmp_path):
    survey((POINTS + UTM) / [across, across, up], records).write(tmp_path / "a.las")
    assert_is_the_plane(tmp_path / "a.las")
    (reading,) = from_above(tmp_path / "a.las")["cloud_readings"]
    assert ("feet" in reading) == (across != 1 or up != 1)


def test_the_header_chooses_wkt_which_may_follow_the_points(tmp_path):
    cloud = survey((POINTS + UTM) / FOOT, [geo_keys({3076: 9001})], point_format=6)
    cloud.header.global_encoding.wkt = True
    cloud.evlrs = VLRList([wkt(IN_FEET)])
    cloud.write(tmp_path / "a.las")
    assert_is_the_plane(tmp_path / "a.las")


def test_the_lists_of_epsg_codes_agree_with_proj():
    database = Path("/usr/share/proj/proj.db")
    if not database.exists():
        pytest.skip("PROJ's database is not installed.")
    ours = {}
    source = (ROOT / "src/io/geometry/epsg_systems.h").read_text()
    for name, ranges in re.findall(r"kEpsgIn(\w+) =([^;]*)", source):
        for first, last in re.findall(r"(\d+)-?(\d*)", ranges):
            ours |= dict.fromkeys(range(int(first), int(last or first) + 1), name)
    names = {9001: None, 9002: "Feet", 9003: "UsSurveyFeet"}
    for table in ("projected_crs", "vertical_crs"):
        rows = sqlite3.connect(f"file:{database}?mode=ro", uri=True).execute(
            f"SELECT crs.code, uom_code FROM {table} crs JOIN axis USING (coordinate_system_code) "
            "WHERE crs.auth_name = 'EPSG' AND axis.auth_name = 'EPSG'"
        )
        theirs = {int(code): names.get(int(unit), "RareUnits") for code, unit in rows}
        assert len(theirs) > 100 and {code: ours.get(code) for code in theirs} == theirs


@pytest.mark.parametrize("keys", [{3072: 27291}, {3076: 9040}])
def test_a_rare_unit_is_not_taken_for_metres(keys, tmp_path):
    survey(POINTS + UTM, [geo_keys(keys)]).write(tmp_path / "a.las")
    with pytest.raises(InputError, match="neither metres nor feet"):
        fuse(tmp_path / "a.las")


@pytest.mark.parametrize(
    ("records", "scale_z"),
    [
        ([geo_keys({1024: 2, 2048: 4326})], 1e-7),
        ([wkt(GEOGCS)], 1e-7),
        ([wkt(WGS84)], 1e-7),
        ([], 0.01),
    ],
)
def test_degrees_are_refused(records, scale_z, tmp_path):
    points = POINTS * [1e-3, 1e-3, 1] + [-122.3, 47.6, 30]
    survey(points, records, (1e-7, 1e-7, scale_z)).write(tmp_path / "a.las")
    with pytest.raises(InputError, match=r"a.las: .* in degrees"):
        fuse(tmp_path / "a.las", view_direction=(0, 0, -1))


@pytest.mark.parametrize("point_format", [1, 6])
def test_noise_is_dropped_and_counted(point_format, tmp_path):
    sheets = [POINTS + UTM + [0, 0, height] for height in (0, -20, 50)]
    cloud = survey(np.vstack(sheets), point_format=point_format)
    cloud.classification = np.repeat([2, 7, 18], len(POINTS))
    cloud.key_point = np.ones(3 * len(POINTS), bool)
    cloud.write(tmp_path / "a.las")
    assert_is_the_plane(tmp_path / "a.las")
    report = from_above(tmp_path / "a.las")
    assert report["points"]["invalid"] == 2 * len(POINTS) and "noise" in report["cloud_readings"][0]


@pytest.mark.parametrize("offset", [UTM, 0])
@pytest.mark.parametrize("gap", [slice(-50_000, None), slice(8192, 12288)])
def test_a_gap_of_zeros_is_refused(offset, gap, tmp_path):
    cloud = survey(POINTS - POINTS.min(0) + offset)
    cloud.write(tmp_path / "a.las")
    content = np.fromfile(tmp_path / "a.las", "u1")
    content[gap] = 0
    content.tofile(tmp_path / "a.las")
    with pytest.raises(InputError, match=r"a.las: .* records in a row are all zeros"):
        fuse(tmp_path / "a.las", view_direction=(0, 0, -1))


def test_a_scanners_rays_with_no_return_are_no_gap(tmp_path):
    cloud = laspy.create(point_format=1, file_version="1.2")
    cloud.header.offsets, cloud.header.scales = [0, 0, 0], [1 / 1024] * 3
    rows = np.pad(POINTS.reshape(60, 60, 3), ((0, 0), (0, 40), (0, 0)))
    cloud.x, cloud.y, cloud.z = rows.reshape(-1, 3).T
    cloud.write(tmp_path / "a.las")
    assert fused(tmp_path / "a.las") == expected()


@pytest.mark.parametrize("count", [0, 1800])
def test_more_records_than_the_header_counts_are_refused(count, tmp_path):
    write_las(tmp_path / "a.las", "1.2", 0)
    content = bytearray((tmp_path / "a.las").read_bytes())
    struct.pack_into("<I", content, 107, count)
    (tmp_path / "a.las").write_bytes(content)
    with pytest.raises(InputError, match=f"counts {count:,} points, but the file holds 3,601"):
        fuse(tmp_path / "a.las")


def test_padding_after_the_records_is_no_fault(tmp_path):
    survey(POINTS + UTM).write(tmp_path / "a.las")
    (tmp_path / "a.las").write_bytes((tmp_path / "a.las").read_bytes() + bytes(4096))
    assert_is_the_plane(tmp_path / "a.las")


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
