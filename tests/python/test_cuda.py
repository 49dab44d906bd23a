"""Tensors of PyTorch on a GPU."""

import numpy as np
import pytest
from scenes import CAMERA, CAMERA_MATRIX, HERE, POSE, fused_depth, fused_points, plane, room, slope
from snippets import run_page
from tsdf_fuse import FusionWarning, InputError, Volume

torch = pytest.importorskip("torch")
if not torch.cuda.is_available():
    pytest.skip("there is no GPU", allow_module_level=True)

DEPTH, COLOR = slope()
METRES = (DEPTH / 1000).astype(np.float32)


def on_gpu(array):
    return torch.from_numpy(array).cuda()


def test_clearance_takes_and_gives_tensors_with_the_bits_of_the_cpu():
    points = np.random.default_rng(1).uniform(-2, 3, (50, 200, 3)).astype(np.float32)
    found = []
    for backend, where in (("cpu", points), ("cuda", on_gpu(points))):
        volume = Volume(0.02, free_space=True, backend=backend)
        volume.integrate_depth(DEPTH, CAMERA, POSE)
        found.append(volume.clearance(where, max_distance=1))
    for name in ("distance", "gradient", "state"):
        np.testing.assert_array_equal(getattr(found[1], name).cpu(), getattr(found[0], name))
    assert set(found[0].state.flat) == {0, 1, 2}


def test_depth_from_a_model_gives_the_digest_of_the_cpu():
    torch.manual_seed(1)
    layers = torch.nn
    model = layers.Sequential(
        layers.Conv2d(3, 8, 3, padding=1), layers.Tanh(), layers.Conv2d(8, 1, 1), layers.Sigmoid()
    ).cuda()
    colors = np.stack([COLOR, COLOR[::-1]])
    depth = 1 + model(on_gpu(colors).permute(0, 3, 1, 2) / 255)
    assert depth.requires_grad and depth.shape == (2, 1, 48, 64)
    poses = np.stack([POSE, HERE])
    assert fused_depth(
        depth, on_gpu(CAMERA_MATRIX), on_gpu(poses), "cuda", color=on_gpu(colors)
    ) == fused_depth(depth.detach().cpu().numpy(), CAMERA, poses, "cpu", color=colors)


@pytest.mark.parametrize("depth", [DEPTH, METRES], ids=["uint16", "float32"])
def test_a_crop_is_read_where_it_lies(depth):
    whole = on_gpu(np.pad(depth, [(1, 2), (3, 4)]))
    color = on_gpu(np.pad(COLOR, [(2, 1), (1, 0), (0, 0)]))
    torch.cuda.reset_peak_memory_stats()
    fused = fused_depth(whole[1:-2, 3:-4], backend="cuda", color=color[2:-1, 1:])
    assert torch.cuda.max_memory_allocated() == torch.cuda.memory_allocated()
    assert fused == fused_depth(depth, color=COLOR)


@pytest.mark.parametrize("kind", [torch.float32, torch.float64])
def test_a_query_of_tensors_is_answered_with_tensors(kind):
    volume = Volume(0.02, backend="cuda")
    mask = DEPTH % 7 > 0
    volume.integrate_depth(on_gpu(DEPTH), CAMERA, HERE, mask=on_gpu(mask))
    assert volume.digest() == fused_depth(DEPTH, pose=HERE, mask=mask)[0]
    points = (torch.rand(4, 500, 3, dtype=kind) - 0.5) * 0.4 + torch.tensor([0, 0, 1.2])
    found, wanted = volume.query(points.cuda()), volume.query(points.numpy())
    assert found.gradient.is_cuda and found.gradient.shape == (4, 500, 3) and wanted.weight.any()
    np.testing.assert_array_equal(found.distance.cpu().numpy(), wanted.distance)
    with pytest.raises(InputError, match="contiguous"):
        volume.query(points.cuda()[:, ::2])


def test_a_stack_of_tensors_whose_views_disagree_gets_advice():
    depths, camera, poses, _ = room()
    with pytest.warns(FusionWarning, match="invert_poses"):
        Volume(0.06, backend="cuda").integrate_depth(on_gpu(depths), camera, np.linalg.inv(poses))


def test_points_give_the_digest_of_the_cpu():
    points, normals, color = plane()
    table = on_gpu(np.hstack([points, normals]))
    assert fused_points(
        table[:, :3], "cuda", normals=table[:, 3:], color=on_gpu(color)
    ) == fused_points(points, normals=normals, color=color)


@pytest.mark.parametrize("own_stream", [False, True])
def test_a_tensor_that_is_still_being_written_is_waited_for(own_stream):
    finished = on_gpu(METRES)
    volume = Volume(0.02, backend="cuda")
    # Loading kernels and taking memory can wait for the whole GPU, which would hide a fault.
    volume.integrate_depth(finished, CAMERA, POSE)
    volume.remove_depth(finished, CAMERA, POSE)
    depth = torch.zeros_like(finished)
    torch.cuda.synchronize()
    stream = torch.cuda.Stream() if own_stream else torch.cuda.default_stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(10**9)
        depth.copy_(finished)
        assert not stream.query()
        volume.integrate_depth(depth, CAMERA, POSE)
        depth.zero_()
    assert volume.digest() == fused_depth(METRES)[0]


def test_a_frame_added_from_the_gpu_is_removed_from_the_host():
    volume = Volume(0.02, backend="cuda")
    volume.integrate_depth(on_gpu(METRES), CAMERA, POSE, color=on_gpu(COLOR))
    volume.remove_depth(METRES, CAMERA, POSE, color=COLOR)
    assert volume.digest() == Volume(0.02).digest()


def test_tensors_on_the_host_are_converted():
    depth = torch.from_numpy(METRES)
    expected = fused_depth(METRES)
    assert fused_depth(depth.double().requires_grad_(), pose=torch.from_numpy(POSE)) == expected
    assert fused_depth(depth.pin_memory(), backend="cuda") == expected


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda depth: depth.bfloat16(), r"bfloat16.*\.float\(\)"),
        (lambda depth: depth.bfloat16().cpu(), "float32"),
        (lambda depth: depth.double(), "float64"),
        (lambda depth: depth.T, "contiguous"),
        (lambda depth: depth[:1].expand(48, 64), "contiguous"),
        (lambda depth: depth.to_sparse(), "DLPack"),
        (lambda depth: depth.to("meta"), "neither"),
    ],
)
def test_what_would_need_a_copy_is_refused(change, words):
    with pytest.raises(InputError, match=words):
        fused_depth(change(on_gpu(METRES)), backend="cuda")


def test_the_manual(in_checkout):
    assert run_page("docs/python.md", without="open3d") > 0
