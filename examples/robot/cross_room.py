"""A simulated robot crosses the demo's room while a person walks by.

    tsdf_fuse demo
    python examples/robot/cross_room.py demo/room.tsdf robot.png

The demo's volume stands in for the world. The robot knows nothing of it at first: it fuses what its
cameras see into a map of its own, and plans each step on that map's distance field.
"""

import heapq
import math
import sys
from typing import TypeAlias

import numpy as np
import tsdf_fuse
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Floats: TypeAlias = NDArray[np.float64]
Cell: TypeAlias = tuple[int, int]

VOXEL_M, ROBOT_RADIUS_M, PERSON_RADIUS_M = 0.05, 0.18, 0.2
# The planner's grid covers the floor, and the robot is two balls, one above the other.
FLOOR = np.moveaxis(np.indices((88, 72)), 0, -1) * VOXEL_M + (-2.175, -1.775)
BODY_HEIGHTS_M = (0.35, 0.55)
START, GOAL = (8, 8), (74, 56)
WIDTH, HEIGHT, FOCAL = 120, 120, 60.0
CAMERA = (FOCAL, FOCAL, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)


def person_at(step: int) -> Floats:
    return np.array([1.2 - 0.03 * step, -1.15])


def camera_pose(place: Floats, yaw: float) -> Floats:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array(
        [[sin, 0, cos, place[0]], [-cos, 0, sin, place[1]], [0, -1, 0, 0.6], [0, 0, 0, 1]]
    )


def see(world: tsdf_fuse.Volume, pose: Floats, person: Floats) -> Floats:
    """A depth image of the room, with the person as an upright cylinder."""
    depth = world.ray_cast(CAMERA, pose, width=WIDTH, height=HEIGHT).depth.astype(float)
    rays = np.outer((np.arange(WIDTH) - CAMERA[2]) / FOCAL, pose[:2, 0]) + pose[:2, 2]
    offset = person - pose[:2, 3]
    squares, toward = (rays**2).sum(1), rays @ offset
    inside = toward**2 - squares * (offset @ offset - PERSON_RADIUS_M**2)
    hit = np.where(inside > 0, (toward - np.sqrt(abs(inside))) / squares, 0)
    return np.where((hit > 0) & ((hit < depth) | (depth == 0)), hit, depth)


def room_around(live: tsdf_fuse.Volume) -> Floats:
    """The distance from the robot's skin to the nearest surface, for each place on the floor."""
    points = [np.dstack([FLOOR, np.full(FLOOR.shape[:2], z)]) for z in BODY_HEIGHTS_M]
    room: Floats = live.clearance(points, max_distance=1.0).distance.min(0) - ROBOT_RADIUS_M
    return room


def plan(room: Floats, start: Cell) -> list[Cell]:
    """The cheapest way to the goal, by A*. Steps cost more near a surface, and most inside one."""
    cost = 1 + 20 * np.exp(-room / 0.1) + 1000 * (room < 0)
    came_from: dict[Cell, Cell] = {}
    queue = [(0.0, 0.0, start, start)]
    while GOAL not in came_from:
        _, spent, cell, before = heapq.heappop(queue)
        if cell in came_from:
            continue
        came_from[cell] = before
        for dx, dy in np.ndindex(3, 3):
            near = (cell[0] + dx - 1, cell[1] + dy - 1)
            if (
                0 <= near[0] < room.shape[0]
                and 0 <= near[1] < room.shape[1]
                and near not in came_from
            ):
                total = spent + math.dist(cell, near) * cost[near]
                heapq.heappush(queue, (total + math.dist(near, GOAL), total, near, cell))
    path = [GOAL]
    while path[-1] != start:
        path.append(came_from[path[-1]])
    return path[::-1]


def draw(room: Floats, driven: list[Cell], ahead: list[Cell]) -> Image.Image:
    zoom, distance = 4, (room + ROBOT_RADIUS_M).T[::-1, :, None]
    shade = np.clip(distance / 0.4, 0, 1)
    colors = np.where(
        distance < VOXEL_M / 2, (40, 44, 52), (1 - shade) * (250, 190, 120) + shade * 255
    )
    picture = Image.fromarray(colors.astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1))
    pen = ImageDraw.Draw(picture)
    lines = [
        [(zoom * (x + 0.5), picture.height - zoom * (y + 0.5)) for x, y in cells]
        for cells in (ahead, driven)
    ]
    pen.line(lines[0], (130, 180, 240), 2)
    pen.line(lines[1], (20, 90, 190), 3)
    (x, y), radius = lines[1][-1], zoom * ROBOT_RADIUS_M / VOXEL_M
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), (20, 90, 190))
    return picture


def main(world_file: str, picture_file: str) -> int:
    world = tsdf_fuse.Volume.load(world_file)
    live = tsdf_fuse.Volume(VOXEL_M, free_space=True)
    driven, views, closest_m = [START], [], math.inf
    while driven[-1] != GOAL and len(driven) < 300:
        place, person = FLOOR[driven[-1]], person_at(len(driven))
        for yaw in np.arange(4) * math.pi / 2:
            pose = camera_pose(place, yaw)
            live.integrate_depth(see(world, pose, person), CAMERA, pose, max_depth=4)
        live.limit_weight(3)  # Where the person was is free again after three steps.
        room = room_around(live)
        ahead = plan(room, driven[-1])
        views.append(draw(room, driven, ahead))
        driven.append(ahead[1])
        to_room = world.clearance([[*place, z] for z in BODY_HEIGHTS_M], max_distance=0.5).distance
        closest_m = min(closest_m, to_room.min(), math.dist(place, person) - PERSON_RADIUS_M)

    shown = [np.asarray(views[round(share * (len(views) - 1))]) for share in (0.08, 0.35, 1)]
    Image.fromarray(np.hstack(shown)).save(picture_file)
    print(f"{len(driven) - 1} steps, always {closest_m - ROBOT_RADIUS_M:.2f} m clear or more")
    return 0 if driven[-1] == GOAL and closest_m > ROBOT_RADIUS_M else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
