"""Reads a .tsdf file by docs/volume-format.md alone. It shares no code with the program."""

import io
import struct

import xxhash
import zstandard


def take(stream, layout):
    values = struct.unpack("<" + layout, stream.read(struct.calcsize("<" + layout)))
    return values if len(values) > 1 else values[0]


def take_text(stream):
    return stream.read(take(stream, "I")).decode()


def checked(data, checksum):
    if xxhash.xxh3_128_intdigest(data) % 2**64 != checksum:
        raise ValueError("a checksum fails")
    return data


def take_column(stream, count):
    shift, planes = take(stream, "BB")
    codes = [0] * count
    for plane in range(planes):
        codes = [c | b << 8 * plane for c, b in zip(codes, stream.read(count), strict=True)]
    return [((code >> 1) ^ -(code & 1)) << shift for code in codes]


def restore_sums(weights, residuals, least, most):
    """The sums of one block. `residuals` is an iterator."""
    sums, means, last = [0] * 512, [0] * 512, 0
    for i, weight in enumerate(weights):
        if weight == 0:
            continue
        left = i % 8 > 0 and weights[i - 1] > 0
        above = i % 64 >= 8 and weights[i - 8] > 0
        if left and above and weights[i - 9] > 0:
            guess = min(max(means[i - 1] + means[i - 8] - means[i - 9], least), most)
        elif above and not left:
            guess = means[i - 8]
        elif not left and i >= 64 and weights[i - 64] > 0:
            guess = means[i - 64]
        else:
            guess = last
        sums[i] = guess * weight + next(residuals)
        means[i] = last = abs(sums[i]) // weight * (-1 if sums[i] < 0 else 1)
    return sums


def decode_layer(data, blocks, sum_count, least, most):
    """For each block, a list of 512 tuples (weight, sum, ...)."""
    stream = io.BytesIO(data)
    weights = take_column(stream, 512 * blocks)
    for i in range(len(weights)):
        if i % 512 > 0:
            weights[i] += weights[i - (1 if i % 8 else 8 if i % 64 else 64)]
    observed = sum(weight > 0 for weight in weights)
    columns = [iter(take_column(stream, observed)) for _ in range(sum_count)]
    decoded = []
    for first in range(0, len(weights), 512):
        own = weights[first : first + 512]
        sums = [restore_sums(own, column, least, most) for column in columns]
        decoded.append(list(zip(own, *sums, strict=True)))
    return decoded


class Volume:
    def __init__(self, path):
        data = path.read_bytes()
        (version,) = struct.unpack("<I", data[8:12])
        if data[:8] != b"\x89TSDF\r\n\x1a" or version not in (1, 2, 3, 4):
            raise ValueError("not a volume of version 1 to 4")
        size, checksum = struct.unpack("<QQ", data[-16:])
        stream = io.BytesIO(checked(data[-16 - size : -16], checksum))
        self.units = take(stream, "5I")[1:]
        sizes = take(stream, "dd") if version < 4 else None
        self.settings = {take_text(stream): take_text(stream) for _ in range(take(stream, "I"))}
        self.voxel_size, self.truncation = sizes or (
            float(self.settings[key]) for key in ("voxel", "truncation")
        )
        layers = [
            (take_text(stream), take_text(stream), take(stream, "I"))
            for _ in range(take(stream, "I"))
        ]
        chunks = {name: {} for name, _, _ in layers}
        for _ in range(take(stream, "Q")):
            layer, items, group, offset, packed, plain, checksum = take(stream, "II5Q")
            frame = checked(data[offset : offset + packed], checksum)
            chunks[layers[layer][0]][group] = items, zstandard.decompress(frame, plain)

        self.distances, self.colors = {}, {}
        for group, (count, key_bytes) in sorted(chunks["keys"].items()):
            keys = list(struct.iter_unpack("<3i", key_bytes))
            blocks = decode_layer(chunks["distance"][group][1], count, 1, -1023, 1023)
            self.distances.update(zip(keys, blocks, strict=True))
            if group in chunks["color"]:
                blocks = decode_layer(chunks["color"][group][1], count, 3, 0, 255)
                self.colors.update(zip(keys, blocks, strict=True))
        has_noise = "frame-records-2" in [kind for _, kind, _ in layers]
        self.ledger = [
            record
            for _, records in chunks["ledger"].values()
            for record in struct.iter_unpack(f"<16s16s4I12d4d{4 if has_noise else 3}dQ", records)
        ]

    def digest(self):
        return self._digest(self.distances, lambda w, s: struct.pack("<q", s * 2**27 + w))

    def color_digest(self):
        return self._digest(self.colors, lambda w, r, g, b: struct.pack("<4I", r, g, b, w))

    def _digest(self, blocks, pack):
        hasher = xxhash.xxh3_128(struct.pack("<dd", self.voxel_size, self.truncation))
        for key, voxels in blocks.items():
            if any(voxel[0] for voxel in voxels):
                own = xxhash.xxh3_128_intdigest(b"".join(pack(*voxel) for voxel in voxels))
                hasher.update(struct.pack("<3i", *key) + own.to_bytes(16, "little"))
        return hasher.hexdigest()
