"""Opens what tsdf_fuse writes in NumPy, VTK, Open3D and Pillow, and the other way round.

Usage: interchange_test.py PATH/TO/tsdf_fuse
"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import open3d
from PIL import Image
from tsdf_reader import Volume
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkIOGeometry import vtkGLTFReader
from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLImageDataWriter, vtkXMLPolyDataReader

PROGRAM = sys.argv.pop(1)
DATA = Path(__file__).resolve().parents[2] / "data"
ROOM = DATA / "references/room.tsdf"


def read_with_vtk(reader, path):
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


class Interchange(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.volume = volume = Volume(ROOM)
        keys = np.array(list(volume.distances))
        in_block = np.indices((8, 8, 8)).reshape(3, -1)[::-1].T
        indices = (8 * keys[:, None] + in_block).reshape(-1, 3)
        weights, sums = np.array(list(volume.distances.values())).reshape(-1, 2).T
        indices, sums, weights = indices[weights > 0], sums[weights > 0], weights[weights > 0]
        cls.origin = (indices.min(0) + 0.5) * volume.voxel_size
        indices -= indices.min(0)
        cls.tsdf = np.full(indices.max(0) + 1, np.nan, np.float32)
        cls.tsdf[tuple(indices.T)] = sums / weights * volume.truncation / 1023
        cls.weight = np.zeros_like(cls.tsdf)
        cls.weight[tuple(indices.T)] = weights / 64

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, *words, status=0):
        done = subprocess.run([PROGRAM, *map(str, words), "--json"], capture_output=True)
        self.assertEqual(done.returncode, status, done.stderr + done.stdout)
        return json.loads(done.stdout) if status < 2 else done.stderr.decode()

    def write(self, command, name, *words):
        self.report = self.run_program(command, ROOM, "-o", self.folder / name, *words)
        return self.folder / name

    def save_npz(self, name="other.npz", **changes):
        arrays = {"tsdf": self.tsdf, "origin": self.origin, "voxel_size": self.volume.voxel_size}
        np.savez(self.folder / name, **(arrays | changes))
        return self.folder / name

    def test_the_specification_gives_the_digests_and_the_ledger(self):
        info = self.run_program("info", ROOM)
        self.assertEqual(self.volume.digest(), info["digest"])
        self.assertEqual(self.volume.color_digest(), info["color_digest"])
        self.assertEqual(self.volume.units, (8, 1023, 64, 16))
        self.assertEqual(self.volume.settings["carved"], "no")
        poses = [np.loadtxt(path)[:3].ravel().tolist() for path in DATA.glob("room/*.pose.txt")]
        self.assertCountEqual([list(record[6:18]) for record in self.volume.ledger], poses)
        self.assertEqual({record[-1] for record in self.volume.ledger}, {1})

    def test_the_specification_holds_for_each_format(self):
        for version in range(1, 5):
            path = DATA / "formats" / f"version-{version}.tsdf"
            self.assertEqual(Volume(path).digest(), self.run_program("info", path)["digest"])

    def test_numpy_reads_npz_and_bin(self):
        with np.load(self.write("export", "a.npz")) as grid:
            self.assertEqual(grid["tsdf"].dtype, np.float32)
            np.testing.assert_array_equal(grid["tsdf"], self.tsdf)
            np.testing.assert_array_equal(grid["weight"], self.weight)
            np.testing.assert_allclose(grid["origin"], self.origin)
            self.assertEqual(grid["voxel_size"], self.volume.voxel_size)
            self.assertEqual(grid["truncation"], self.volume.truncation)
        floats = np.fromfile(self.write("export", "tsdf.bin"), np.float32)
        header = [*self.tsdf.shape, *self.origin, self.volume.voxel_size, self.volume.truncation]
        np.testing.assert_array_equal(floats[:8], np.float32(header))
        shares = np.nan_to_num(self.tsdf / self.volume.truncation, nan=1)
        np.testing.assert_allclose(floats[8:], shares.ravel("F"), atol=1e-6)

    def test_vtk_reads_vti(self):
        image = read_with_vtk(vtkXMLImageDataReader(), self.write("export", "a.vti"))
        self.assertEqual(image.GetDimensions(), self.tsdf.shape)
        self.assertEqual(image.GetSpacing(), (self.volume.voxel_size,) * 3)
        np.testing.assert_allclose(image.GetOrigin(), self.origin)
        for name, expected in ("tsdf", self.tsdf), ("weight", self.weight):
            found = vtk_to_numpy(image.GetPointData().GetArray(name))
            np.testing.assert_array_equal(found, expected.ravel("F"))

    def test_grids_from_numpy_and_vtk_are_references(self):
        self.run_program("compare", ROOM, self.save_npz())
        filled = np.nan_to_num(self.tsdf).astype(np.float64)
        self.run_program("compare", ROOM, self.save_npz(tsdf=filled, weight=self.weight > 0))
        self.run_program("compare", ROOM, self.save_npz(tsdf=filled), status=1)

        image = vtkImageData()
        image.SetExtent([bound for side in self.tsdf.shape for bound in (3, side + 2)])
        image.SetSpacing([self.volume.voxel_size] * 3)
        image.SetOrigin(self.origin - 3 * self.volume.voxel_size)
        image.GetPointData().SetScalars(numpy_to_vtk(self.tsdf.ravel("F"), deep=True))
        writer = vtkXMLImageDataWriter()
        writer.SetInputData(image)
        writer.SetFileName(str(self.folder / "other.vti"))
        writer.Write()
        self.run_program("compare", self.folder / "other.vti", ROOM)

    def test_a_grid_that_could_be_misread_is_refused(self):
        for changes, words in [
            ({"tsdf": self.tsdf / self.volume.truncation, "truncation": 0.2}, "in metres"),
            ({"tsdf": self.tsdf[0]}, "2 dimensions"),
            ({"tsdf": self.tsdf.astype(">f4")}, "float32"),
            ({"weight": self.weight[1:]}, "shape"),
            ({"origin": [0, 0]}, "3 numbers"),
            ({"voxel_size": 0}, "above 0"),
        ]:
            self.assertIn(
                words, self.run_program("compare", ROOM, self.save_npz(**changes), status=2)
            )

    def test_differences_are_written_as_a_grid_a_mesh_and_junit(self):
        changed = self.tsdf.copy()
        changed[: len(changed) // 2] *= 0.5
        other = self.save_npz('<a & "b">\x01\udcff.npz', tsdf=changed)
        grid, mesh, junit = (self.folder / name for name in ("d.npz", "d.ply", "d.xml"))
        report = self.run_program(
            "compare", ROOM, other, "--diff", grid, "--junit", junit, status=1
        )
        with np.load(grid) as found:
            np.testing.assert_allclose(found["difference"], self.tsdf - changed, atol=1e-7)
        sizes = np.abs(self.tsdf - changed)[self.weight > 0]
        self.assertAlmostEqual(report["difference"]["rms"], np.sqrt(np.mean(sizes**2)), 6)
        self.assertAlmostEqual(report["difference"]["p95"], np.percentile(sizes, 95), 3)
        case = ElementTree.parse(junit).find("testsuite/testcase")
        self.assertIn('<a & "b">\ufffd\ufffd.npz', case.get("name"))
        self.assertIn("changed", case.find("failure").get("message"))

        self.run_program("compare", ROOM, other, "--diff", mesh, "--tolerance", 0.001, status=1)
        colored = open3d.io.read_triangle_mesh(str(mesh))
        x = np.asarray(colored.vertices)[:, 0]
        red, _, blue = np.asarray(colored.vertex_colors).T
        self.assertGreater(np.mean((red > blue)[x < -0.3]), 0.8)
        self.assertTrue(np.all((red < blue)[x > 0.3]))

    def test_every_mesh_format_holds_the_same_surface(self):
        ply = open3d.io.read_triangle_mesh(str(self.write("mesh", "a.ply")))
        self.assertEqual(len(ply.triangles), self.report["triangles"])
        for name in "a.obj", "a.stl", "a.glb":
            other = open3d.io.read_triangle_mesh(str(self.write("mesh", name)))
            self.assertEqual(len(other.triangles), len(ply.triangles), name)
            self.assertAlmostEqual(other.get_surface_area(), ply.get_surface_area(), 3, name)
        vtp = read_with_vtk(vtkXMLPolyDataReader(), self.write("mesh", "a.vtp"))
        parts = read_with_vtk(vtkGLTFReader(), self.folder / "a.glb").NewIterator()
        parts.InitTraversal()
        glb = parts.GetCurrentDataObject()
        for surface in vtp, glb:
            np.testing.assert_array_equal(vtk_to_numpy(surface.GetPoints().GetData()), ply.vertices)
            corners = vtk_to_numpy(surface.GetPolys().GetConnectivityArray())
            np.testing.assert_array_equal(corners.reshape(-1, 3), ply.triangles)
        linear = vtk_to_numpy(glb.GetPointData().GetArray("COLOR_0"))[:, :3]
        np.testing.assert_allclose(linear, np.asarray(ply.vertex_colors) ** 2.2, atol=0.01)

    def test_open3d_and_vtk_find_the_same_texture_in_glb_and_obj(self):
        words = ("--texture", "--photos", DATA / "room", "-o", self.folder / "a b.obj")
        reader = vtkGLTFReader()
        parts = read_with_vtk(reader, self.write("mesh", "a.glb", *words)).NewIterator()
        parts.InitTraversal()
        self.assertIsNotNone(parts.GetCurrentDataObject().GetPointData().GetArray("TEXCOORD_0"))
        self.assertEqual(reader.GetNumberOfTextures(), 1)

        plain = open3d.io.read_triangle_mesh(str(self.write("mesh", "a.ply")))
        expected = 255 * np.asarray(plain.vertex_colors)[np.asarray(plain.triangles)].mean(1)
        for name in "a.glb", "a b.obj":
            model = open3d.io.read_triangle_model(str(self.folder / name))
            (part,) = model.meshes
            image = np.asarray(model.materials[part.material_idx].albedo_img)
            u, v = np.asarray(part.mesh.triangle_uvs).reshape(-1, 3, 2).mean(1).T
            found = image[np.int32((1 - v) * image.shape[0]), np.int32(u * image.shape[1]), :3]
            self.assertLess(np.median(np.abs(found - expected)), 5, name)

    def test_open3d_reads_points_with_normals_and_colours(self):
        mesh = open3d.io.read_triangle_mesh(str(self.write("mesh", "mesh.ply")))
        for name in "a.pcd", "a.ply":
            cloud = open3d.io.read_point_cloud(str(self.write("export", name)))
            np.testing.assert_array_equal(cloud.points, mesh.vertices)
            np.testing.assert_array_equal(cloud.normals, mesh.vertex_normals)
            np.testing.assert_allclose(cloud.colors, mesh.vertex_colors)

    def test_evaluate_agrees_with_the_distances_of_open3d(self):
        path = self.write("mesh", "a.ply")
        mesh = open3d.io.read_triangle_mesh(str(path))
        moved = open3d.io.read_triangle_mesh(str(path)).translate([0.01, 0.02, 0.03])
        open3d.io.write_triangle_mesh(str(self.folder / "b.ply"), moved)
        errors = self.folder / "errors.ply"
        report = self.run_program(
            "evaluate",
            path,
            "--reference",
            self.folder / "b.ply",
            "--threshold",
            "0.02",
            "-o",
            errors,
        )
        scene = open3d.t.geometry.RaycastingScene()
        scene.add_triangles(open3d.t.geometry.TriangleMesh.from_legacy(moved))
        open3d.utility.random.seed(0)
        samples = mesh.sample_points_uniformly(100000).points
        expected = scene.compute_distance(np.float32(samples)).numpy()
        self.assertAlmostEqual(report["accuracy"]["mean"], expected.mean(), delta=2e-4)
        self.assertAlmostEqual(report["accuracy"]["median"], np.median(expected), delta=3e-4)
        at_vertices = scene.compute_distance(np.float32(mesh.vertices)).numpy()
        red, _, blue = np.asarray(open3d.io.read_triangle_mesh(str(errors)).vertex_colors).T
        self.assertTrue(np.all((red > blue)[at_vertices > 0.015]))
        self.assertTrue(np.all((red < blue)[at_vertices < 0.005]))

    def test_pillow_reads_a_view_that_matches_the_frame(self):
        pose = DATA / "room/frame-000001.pose.txt"
        for mode, limit in ("color", 6), ("depth", 15):
            with (
                Image.open(self.write("render", "a.png", "--pose", pose, "--mode", mode)) as ours,
                Image.open(DATA / f"room/frame-000001.{mode}.png") as frame,
            ):
                self.assertLess(np.median(np.abs(np.int32(ours) - np.int32(frame))), limit, mode)


if __name__ == "__main__":
    unittest.main()
