#include "frames/frame_packer.h"

#include <utility>

#include "backend/cuda.h"
#include "base/message.h"
#include "frames/array_checks.h"
#include "frames/frame_size.h"
#include "frames/host_packer.h"

namespace tsdf {
namespace {

ColorSource colorSource(const uint8_t* bytes, ColorFormat format) {
  const bool has_alpha = format == ColorFormat::kRgba || format == ColorFormat::kBgra;
  const bool blue_first = format == ColorFormat::kBgr || format == ColorFormat::kBgra;
  return {bytes, has_alpha ? 4U : 3U, 0, blue_first};
}

/// All but the colours, with the depths as the caller has them.
DepthFrame checkedFrame(const DepthImage& image, const VolumeSettings& settings) {
  if (image.depth == nullptr) throw InputError("depth: the pointer is null. Point it at the data.");
  const bool floats = image.format == DepthFormat::kFloat32;
  const double usual_units_per_m = floats ? 1 : 1000;
  DepthFrame frame;
  frame.depth = image.depth;
  frame.type = floats ? DepthType::kFloat32 : DepthType::kUint16;
  frame.on_device = image.memory.on_device;
  frame.width = image.width;
  frame.height = image.height;
  frame.units_per_m = image.units_per_m != 0 ? image.units_per_m : usual_units_per_m;
  frame.range = image.range;
  frame.intrinsics = image.intrinsics;
  requireValid(frame.intrinsics, "intrinsics");
  frame.world_from_camera = checkedPose(image.world_from_camera, "world_from_camera");
  // Deriving a view checks the rest.
  makeView(frame, settings, blockAt(frame.world_from_camera.translation_m, settings.voxel_size_m));
  return frame;
}

/// Millimetres taken for metres make a surface that would fill any memory.
void requireRoomFor(const DepthFrame& frame, const VolumeSettings& settings, bool on_gpu) {
  // Asking the system takes longer than fusing a usual frame.
  constexpr double kSurelyFitsBytes = 256e6;
  const double bytes = bytesToFuse(frame, settings);
  if (bytes < kSurelyFitsBytes) return;
  const auto room =
      static_cast<double>(on_gpu ? cuda::freeMemoryBytes() : platform::availableMemoryBytes());
  if (bytes <= room) return;
  throw InputError(concat(
      "with voxels of ", settings.voxel_size_m, " m this one image needs about ", bytesText(bytes),
      ", and there is room for ", bytesText(room), ". Check that ", frame.units_per_m,
      " is the stored value of one metre, shorten the ", "range, or use larger voxels."));
}

void requireWithinReach(PointSource source, double voxel_size_m, Packer& packer) {
  const double reach_m = 0.95 * kScanReachVoxels * voxel_size_m;
  if (source.max_m <= reach_m) return;
  source.min_m = std::max(source.min_m, reach_m);
  packer.packPoints(source, [&](size_t beyond) -> PackedPoints {
    if (beyond == 0) return {};
    throw InputError(concat("the cloud has ", countText(beyond, "point"), " more than ", reach_m,
                            " m from the sensor, which is too far for voxels of ", voxel_size_m,
                            " m. Give the points in the sensor's frame, or shorten the range."));
  });
}

}  // namespace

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
    try {
      packOne(inputs[i], frames[i]);
    } catch (const InputError& error) {
      // Kernels that are queued still read the caller's earlier frames.
      if (!finished_streams_.empty()) gpu_->finish();
      if (inputs.size() == 1) throw;
      throw InputError(Message(concat(noun, " ", i, " of the batch: "), error.message()));
    }
  }
  std::exchange(hashes_, {}).run(gpu_);
  return frames;
}

Packer& FramePacker::packerFor(const Memory& memory) {
  if (!memory.on_device) return hostPacker();
  if (finished_streams_.insert(memory.stream).second) gpu_->waitFor(memory.stream);
  return *gpu_;
}

void FramePacker::packOne(const DepthImage& image, DepthFrame& frame) {
  frame = checkedFrame(image, settings_);
  const auto width = static_cast<size_t>(frame.width);
  const auto height = static_cast<size_t>(frame.height);
  const size_t row_bytes = frame.depthBytes() / height;
  const size_t stride =
      checkedArray(image.depth, {height, row_bytes, row_bytes / width, image.row_stride_bytes},
                   image.memory, gpu_, "depth");
  Packer& packer = packerFor(image.memory);
  // The GPU's hash reads whole words.
  const bool misaligned = frame.on_device && reinterpret_cast<uintptr_t>(image.depth) % 8 != 0;
  if (stride != row_bytes || misaligned) {
    auto* packed = allocate<std::byte>(packer, frame.depthBytes());
    packer.packRows(image.depth, stride, row_bytes, height, packed);
    frame.depth = packed;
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
  if (pass_ == Pass::kAdd && !frame.on_device) requireRoomFor(frame, settings_, gpu_ != nullptr);
}

PointSource FramePacker::checkedSource(const PointCloud& cloud) const {
  if (cloud.count > kMaxScanPoints) {
    throw InputError(concat("count: the cloud has ", countText(cloud.count, "point"),
                            ", and the limit is ", groupedText(kMaxScanPoints), ". Split it."));
  }
  requireValid(cloud.range);
  const auto stride_floats = [&](const float* vectors, size_t stride_bytes, const char* name) {
    const ArrayShape shape{cloud.count, sizeof(Float3), sizeof(float), stride_bytes};
    return checkedArray(vectors, shape, cloud.memory, gpu_, name) / sizeof(float);
  };
  PointSource source{};
  source.count = cloud.count;
  source.min_m = cloud.range.min_m;
  source.max_m = cloud.range.max_m;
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
  const PointSource source = checkedSource(cloud);
  scan.world_from_sensor = checkedPose(cloud.world_from_sensor, "world_from_sensor");
  scan.range = cloud.range;
  scan.on_device = cloud.memory.on_device;
  Packer& packer = packerFor(cloud.memory);
  requireWithinReach(source, settings_.voxel_size_m, packer);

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
