"""Writes ROS recordings with the package rosbags."""

import dataclasses

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

KINDS = ["bag", "bag-bz2", "bag-lz4", "db3", "db3-file", "db3-message", "mcap", "mcap-storage"]
START_S = 1_700_000_000
# From a camera's optical frame to a body that has x forward and z up.
MOUNT = np.array([[0, 0, 1, 0.25], [-1, 0, 0, 0.125], [0, -1, 0, 0.5], [0, 0, 0, 1]])
FIELD_TYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}


def quaternion_of(rotation):
    """By Bar-Itzhack's eigenvector, which suits every angle."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation
    lower = [
        [xx - yy - zz, 0, 0, 0],
        [xy + yx, yy - xx - zz, 0, 0],
        [xz + zx, yz + zy, zz - xx - yy, 0],
        [zy - yz, xz - zx, yx - xy, xx + yy + zz],
    ]
    return dict(zip("xyzw", np.linalg.eigh(lower)[1][:, -1], strict=True))


def header(time_s, frame):
    seconds, nanoseconds = divmod(round(time_s * 1e9), 10**9)
    return {"stamp": {"sec": START_S + seconds, "nanosec": nanoseconds}, "frame_id": frame}


def parts_of(pose):
    return dict(zip("xyz", pose[:3, 3], strict=True)), quaternion_of(pose[:3, :3])


class Bag:
    """Messages are given as dictionaries, and fields that are left out are zero."""

    def __init__(self, folder, kind="mcap", big_endian=False):
        storage, _, packing = kind.upper().partition("-")
        self.is_ros1, self.big_endian, self.connections = storage == "BAG", big_endian, {}
        self.store = get_typestore(Stores.ROS1_NOETIC if self.is_ros1 else Stores.ROS2_HUMBLE)
        self.path = folder / ("run.bag" if self.is_ros1 else "run")
        if self.is_ros1:
            fields = "geometry_msgs/TransformStamped[] transforms"
            self.store.register(get_types_from_msg(fields, "tf2_msgs/msg/TFMessage"))
            self.writer = rosbag1.Writer(self.path)
            if packing:
                self.writer.set_compression(rosbag1.Writer.CompressionFormat[packing])
        else:
            plugin = rosbag2.StoragePlugin["MCAP" if storage == "MCAP" else "SQLITE3"]
            self.writer = rosbag2.Writer(self.path, version=9, storage_plugin=plugin)
            if packing:
                self.writer.set_compression(
                    rosbag2.CompressionMode[packing], rosbag2.CompressionFormat.ZSTD
                )

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    def _value(self, description, given):
        kind, detail = description
        if kind == Nodetype.BASE:
            return given if given is not None else "" if detail[0] == "string" else 0
        if kind == Nodetype.NAME:
            made = self.store.types[detail]
            fields = {
                name: self._value(field, (given or {}).get(name.lower()))
                for name, field in self.store.fielddefs[detail][1]
            }
            return made(
                *(fields[field.name] for field in dataclasses.fields(made) if field.name in fields)
            )
        item, length = detail
        if item[0] == Nodetype.NAME:
            return [self._value(item, one) for one in given or []]
        return np.asarray(np.zeros(length) if given is None else given, item[1][0]).ravel()

    def add(self, topic, type_name, time_s, /, **fields):
        type_name = type_name.replace("/", "/msg/")
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(
                topic, type_name, typestore=self.store
            )
        message = self._value((Nodetype.NAME, type_name), fields)
        if self.is_ros1:
            data = self.store.serialize_ros1(message, type_name)
        else:
            data = self.store.serialize_cdr(message, type_name, little_endian=not self.big_endian)
        self.writer.write(self.connections[topic], START_S * 10**9 + round(time_s * 1e9), data)

    def tf(self, time_s, parent, child, pose, topic="/tf", lead_s=0):
        transform = dict(zip(("translation", "rotation"), parts_of(pose), strict=True))
        edge = {
            "header": header(time_s + lead_s, parent),
            "child_frame_id": child,
            "transform": transform,
        }
        self.add(topic, "tf2_msgs/TFMessage", time_s, transforms=[edge])

    def mount(self, parent, child, pose):
        self.tf(0, parent, child, pose, "/tf_static")

    def pose(self, topic, time_s, parent, pose, child=None):
        """An Odometry if it names a child, and else a PoseStamped."""
        fields = dict(zip(("position", "orientation"), parts_of(pose), strict=True))
        type_name = "nav_msgs/Odometry" if child else "geometry_msgs/PoseStamped"
        self.add(
            topic,
            type_name,
            time_s,
            header=header(time_s, parent),
            child_frame_id=child,
            pose={"pose": fields} if child else fields,
        )

    def image(self, topic, time_s, frame, pixels, encoding, padding=0):
        rows = np.pad(
            np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1),
            [(0, 0), (0, padding)],
        )
        self.add(
            topic,
            "sensor_msgs/Image",
            time_s,
            header=header(time_s, frame),
            height=pixels.shape[0],
            width=pixels.shape[1],
            encoding=encoding,
            is_bigendian=int(pixels.dtype.byteorder == ">"),
            step=rows.shape[1],
            data=rows,
        )

    def compressed(self, topic, time_s, frame, data, format_name):
        self.add(
            topic,
            "sensor_msgs/CompressedImage",
            time_s,
            header=header(time_s, frame),
            format=format_name,
            data=np.frombuffer(data, np.uint8),
        )

    def camera(self, topic, frame, matrix, shape, **fields):
        self.add(
            topic,
            "sensor_msgs/CameraInfo",
            0,
            header=header(0, frame),
            height=shape[0],
            width=shape[1],
            k=matrix,
            **fields,
        )

    def cloud(self, topic, time_s, frame, points):
        """`points` is a structured array."""
        fields = [
            {"name": name, "offset": offset, "datatype": FIELD_TYPES[kind.str[1:]], "count": 1}
            for name, (kind, offset) in points.dtype.fields.items()
        ]
        self.add(
            topic,
            "sensor_msgs/PointCloud2",
            time_s,
            header=header(time_s, frame),
            height=1,
            width=len(points),
            fields=fields,
            is_bigendian=points.dtype["x"].byteorder == ">",
            point_step=points.itemsize,
            row_step=points.nbytes,
            data=np.frombuffer(points.tobytes(), np.uint8),
        )

    def livox(self, topic, time_s, frame, points):
        """Each point is x, y, z and its time in nanoseconds."""
        package = "livox_ros_driver" if self.is_ros1 else "livox_ros_driver2"
        layouts = {
            "CustomPoint": "uint32 offset_time,float32 x,float32 y,float32 z,"
            "uint8 reflectivity,uint8 tag,uint8 line",
            "CustomMsg": "std_msgs/Header header,uint64 timebase,uint32 point_num,"
            "uint8 lidar_id,uint8[3] rsvd,CustomPoint[] points",
        }
        for name, fields in layouts.items():
            self.store.register(
                get_types_from_msg(fields.replace(",", "\n"), f"{package}/msg/{name}")
            )
        listed = [dict(zip(("x", "y", "z", "offset_time"), one, strict=True)) for one in points]
        self.add(
            topic,
            f"{package}/CustomMsg",
            time_s,
            header=header(time_s, frame),
            timebase=START_S * 10**9 + round(time_s * 1e9),
            point_num=len(listed),
            points=listed,
        )

    def text(self, topic, time_s, text):
        self.add(topic, "std_msgs/String", time_s, data=text)


def write_camera_run(bag, depths, matrix, poses, colors):
    """A robot with a mounted RGB-D camera, at 10 frames a second."""
    bag.mount("base_link", "camera", MOUNT)
    for stream in ("depth", "color"):
        bag.camera(f"/camera/{stream}/camera_info", "camera", matrix, depths[0].shape)
    for i, (depth, pose, color) in enumerate(zip(depths, poses, colors, strict=True)):
        bag.tf(i / 10, "map", "base_link", pose @ np.linalg.inv(MOUNT))
        bag.image("/camera/depth/image_raw", i / 10, "camera", depth.astype(np.uint16), "16UC1")
        bag.image("/camera/color/image_raw", i / 10, "camera", color[..., :3], "rgb8")


def write_lidar_run(bag, clouds, poses):
    bag.mount("base_link", "lidar", MOUNT)
    for i, (points, pose) in enumerate(zip(clouds, poses, strict=True)):
        bag.tf(i / 10, "map", "base_link", pose @ np.linalg.inv(MOUNT))
        bag.cloud(
            "/points", i / 10, "lidar", np.rec.fromarrays(points.T.astype("f4"), names="x,y,z")
        )
