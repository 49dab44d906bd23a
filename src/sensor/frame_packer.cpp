#include "sensor/frame_packer.h"

#include <utility>

#include "volume/frames/host_packer.h"

namespace tsdf {

std::vector<DepthFrame> FramePacker::pack(std::span<const DepthImage> images) {
  return packEach<DepthFrame>(images, "image");
}

std::vector<ScanFrame> FramePacker::pack(std::span<const PointCloud> clouds) {
  return packEach<ScanFrame>(clouds, "cloud");
}

template <typename Frame, typename Input>
std::vector<Frame> FramePacker::packEach(std::span<const Input> inputs, const char* noun) {
  std::vector<Frame> frames(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name =
        names_.emplace_back(inputs.size() > 1 ? concat(noun, " ", i, " of the batch") : "");
    try {
      packOne(inputs[i], frames[i]);
      frames[i].name = name;
      frames[i].label = inputs[i].name;
    } catch (const InputError& error) {
      // Kernels that are queued still read the caller's earlier frames.
      if (!finished_streams_.empty()) gpu_->finish();
      if (name.empty()) throw;
      throw InputError(Message(name, ": ", error.message()));
    }
  }
  if (wanted_hashes_ == Hashes::kAll) hashes_.run(gpu_);
  hashes_ = {};
  return frames;
}

Packer& FramePacker::packerFor(const Memory& memory) {
  if (!memory.on_device) return hostPacker();
  if (finished_streams_.insert(memory.stream).second) gpu_->waitFor(memory.stream);
  return *gpu_;
}

const void* FramePacker::withoutGaps(const void* rows, const ArrayShape& shape,
                                     const Memory& memory, const char* name) {
  const size_t stride_bytes = checkedArray(rows, shape, memory, gpu_, name);
  // The GPU's hash reads whole words.
  const bool misaligned = memory.on_device && reinterpret_cast<uintptr_t>(rows) % 8 != 0;
  if (stride_bytes == shape.item_bytes && !misaligned) return rows;
  Packer& packer = packerFor(memory);
  auto* packed = allocate<std::byte>(packer, shape.count * shape.item_bytes);
  packer.packRows(rows, stride_bytes, shape.item_bytes, shape.count, packed);
  return packed;
}

void FramePacker::packOne(const DepthImage& image, DepthFrame& frame) {
  if (image.depth == nullptr) throw InputError("depth: the pointer is null. Point it at the data.");
  frame = depthsOf(image);
  requireValid(frame.intrinsics, "intrinsics");
  frame.world_from_camera = checkedPose(image.world_from_camera, "world_from_camera");
  // The size must be sound before any pixel is read.
  requireValid(frame);
  if (needsPreparing(image)) {
    RawFrame raw = rawFrameOf(image, gpu_);
    prepare(raw, preparationOf(image), prepared_.emplace_back());
    frame = prepared_.back().frame;
    return;
  }
  const auto width = static_cast<size_t>(frame.width);
  const auto height = static_cast<size_t>(frame.height);
  frame.depth = withoutGaps(image.depth,
                            {height, frame.depthBytes() / height,
                             frame.depthBytes() / frame.pixels(), image.row_stride_bytes},
                            image.memory, "depth");
  Packer& packer = packerFor(image.memory);
  const auto keep_trusted = [&](const uint8_t* trust, bool drop_edges) {
    DepthView readings = allReadingsOf(frame);
    readings.confidence = trust;
    auto* kept = allocate<std::byte>(packer, frame.depthBytes());
    packer.keepTrusted(readings, drop_edges, kept);
    frame.depth = kept;
  };
  const auto bytes_of = [&](const uint8_t* rows, size_t stride_bytes, const char* name) {
    return static_cast<const uint8_t*>(
        withoutGaps(rows, {height, width, 1, stride_bytes}, image.memory, name));
  };
  // Edges are found first, or the outline of a mask would count as one.
  if (image.drop_edges || image.mask != nullptr) {
    keep_trusted(
        image.mask != nullptr ? bytes_of(image.mask, image.mask_row_stride_bytes, "mask") : nullptr,
        image.drop_edges);
  }
  if (image.confidence != nullptr) {
    frame.confidence = bytes_of(image.confidence, image.confidence_row_stride_bytes, "confidence");
    hashes_.add(frame.confidence, frame.pixels(), frame.on_device, frame.confidence_hash);
    keep_trusted(frame.confidence, false);
  }
  hashes_.add(frame.depth, frame.depthBytes(), frame.on_device, frame.depth_hash);

  if (image.colors != nullptr) {
    ColorSource source = colorSource(image.colors, image.color_format);
    source.row_stride_bytes = checkedArray(
        image.colors, {height, width * source.stride_bytes, 1, image.color_row_stride_bytes},
        image.memory, gpu_, "colors");
    auto* packed = allocate<Rgba>(packer, frame.pixels());
    packer.packColors(source, width, height, packed);
    frame.colors = packed;
    hashes_.add(packed, frame.pixels() * sizeof(Rgba), frame.on_device, frame.color_hash);
  }
}

PointSource FramePacker::checkedSource(const PointCloud& cloud) const {
  requireValid(cloud);
  const auto stride_floats = [&](const float* vectors, size_t stride_bytes, const char* name) {
    const ArrayShape shape{cloud.count, sizeof(Float3), sizeof(float), stride_bytes};
    return checkedArray(vectors, shape, cloud.memory, gpu_, name) / sizeof(float);
  };
  PointSource source{};
  source.count = cloud.count;
  source.min_m = cloud.range.min_m;
  source.max_m = keeps_far_points_ ? DepthRange{}.max_m : cloud.range.max_m;
  source.points_m = cloud.points_m;
  source.point_stride_floats = stride_floats(cloud.points_m, cloud.point_stride_bytes, "points_m");
  if (cloud.normals != nullptr) {
    source.normals = cloud.normals;
    source.normal_stride_floats =
        stride_floats(cloud.normals, cloud.normal_stride_bytes, "normals");
  }
  if (cloud.colors != nullptr) {
    source.colors = colorSource(cloud.colors, cloud.color_format);
    const ArrayShape shape{cloud.count, source.colors.stride_bytes, 1, cloud.color_stride_bytes};
    source.colors.stride_bytes = checkedArray(cloud.colors, shape, cloud.memory, gpu_, "colors");
  }
  return source;
}

void FramePacker::packOne(const PointCloud& cloud, ScanFrame& scan) {
  if (needsPreparing(cloud)) {
    RawFrame raw = rawFrameOf(cloud, gpu_);
    scan = prepareCloud(raw, cloud.range, keeps_far_points_ ? Purpose::kClearing : Purpose::kFusing,
                        prepared_.emplace_back())
               .frame;
    return;
  }
  const PointSource source = checkedSource(cloud);
  scan.world_from_sensor = checkedPose(cloud.world_from_sensor, "world_from_sensor");
  scan.range = cloud.range;
  scan.on_device = cloud.memory.on_device;
  Packer& packer = packerFor(cloud.memory);

  // The normals follow the points, since the ledger hashes them as one run.
  const size_t vectors_each = source.normals != nullptr ? 2 : 1;
  PackedPoints packed{};
  packer.packPoints(source, [&](size_t kept) {
    scan.count = kept;
    if (kept == 0) return packed;
    packed.points_m = allocate<Float3>(packer, vectors_each * kept);
    if (source.normals != nullptr) packed.normals = packed.points_m + kept;
    if (source.colors.bytes != nullptr) packed.colors = allocate<Rgba>(packer, kept);
    return packed;
  });
  scan.points_m = packed.points_m;
  scan.normals = packed.normals;
  scan.colors = packed.colors;
  hashes_.add(scan.points_m, vectors_each * scan.count * sizeof(Float3), scan.on_device,
              scan.content_hash);
  if (scan.colors != nullptr) {
    hashes_.add(scan.colors, scan.count * sizeof(Rgba), scan.on_device, scan.color_hash);
  }
}

}  // namespace tsdf
