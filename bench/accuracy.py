"""Scores meshes with Open3D's ray casting, so that no fuser judges its own result."""

from pathlib import Path

import numpy as np
import open3d as o3d
from scans import read_scans


class Surface:
    def __init__(self, path: Path) -> None:
        self.mesh = o3d.io.read_triangle_mesh(str(path))
        self.scene = o3d.t.geometry.RaycastingScene()
        self.scene.add_triangles(o3d.t.geometry.TriangleMesh.from_legacy(self.mesh))

    def distances_m(self, points_m: np.ndarray) -> np.ndarray:
        return np.asarray(self.scene.compute_distance(points_m.astype(np.float32)).numpy())

    def samples_m(self) -> np.ndarray:
        o3d.utility.random.seed(1)
        return np.asarray(self.mesh.sample_points_uniformly(300_000).points)


def against_depth(mesh: Path, frames: Path) -> dict[str, float]:
    """Shares of the readings of unfused frames that the mesh meets within 2 cm, or 10 cm early."""
    surface = Surface(mesh)
    rays_from_pixels = np.linalg.inv(np.loadtxt(frames / "camera-intrinsics.txt"))
    gaps_m = []
    for pose_file in sorted(frames.glob("*.pose.txt")):
        world_from_camera = np.loadtxt(pose_file)[:3]
        image = o3d.io.read_image(str(pose_file).removesuffix("pose.txt") + "depth.png")
        depth_m = np.asarray(image) / 1000
        v, u = np.mgrid[: depth_m.shape[0] : 4, : depth_m.shape[1] : 4].reshape(2, -1)
        valid = (depth_m[v, u] > 0) & (depth_m[v, u] <= 4)
        rays = np.empty((valid.sum(), 6), np.float32)
        rays[:, :3] = world_from_camera[:, 3]
        pixels = np.stack([u, v, np.ones_like(u)])[:, valid]
        rays[:, 3:] = (world_from_camera[:, :3] @ rays_from_pixels @ pixels).T
        gaps_m.append(depth_m[v, u][valid] - surface.scene.cast_rays(rays)["t_hit"].numpy())
    gap_m = np.concatenate(gaps_m)
    return {"within": float(np.mean(abs(gap_m) < 0.02)), "floaters": float(np.mean(gap_m > 0.1))}


def with_f_score(precision: float, recall: float) -> dict[str, float]:
    return {"precision": precision, "recall": recall, "f": 2 / (1 / precision + 1 / recall)}


def against_scans(mesh: Path, folder: Path) -> dict[str, float]:
    """For a mesh of the even scans: its area within 20 cm of any point; odd points within 10 cm."""
    surface = Surface(mesh)
    scans = [points_m for points_m, _ in read_scans(folder)]
    index = o3d.core.nns.NearestNeighborSearch(o3d.core.Tensor(np.concatenate(scans)))
    index.knn_index()
    _, squares_m2 = index.knn_search(o3d.core.Tensor(surface.samples_m()), 1)
    recall = np.mean(surface.distances_m(np.concatenate(scans[1::2])) < 0.1)
    return with_f_score(float(np.mean(squares_m2.numpy() < 0.2**2)), float(recall))


def against_truth(mesh: Path, truth: Path, folder: Path) -> dict[str, float]:
    """At 5 cm. Recall is over the true surface that a point hit, one sample to each 10 cm cell."""
    surface, true_surface = Surface(mesh), Surface(truth)
    points_m = np.concatenate([points_m for points_m, _ in read_scans(folder)]).astype(np.float32)
    seen = o3d.t.geometry.PointCloud(true_surface.scene.compute_closest_points(points_m)["points"])
    seen_m = seen.voxel_down_sample(0.1).point.positions
    seen_m = true_surface.scene.compute_closest_points(seen_m)["points"].numpy()
    errors_m = true_surface.distances_m(surface.samples_m())
    scores = with_f_score(
        float(np.mean(errors_m < 0.05)), float(np.mean(surface.distances_m(seen_m) < 0.05))
    )
    return scores | {"beyond_20_cm": float(np.mean(errors_m > 0.2))}
