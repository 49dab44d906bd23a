#include "sensor/raw_arrays.h"

#include <cstring>

#include "sensor/trajectory.h"
#include "volume/frames/host_packer.h"

namespace tsdf {
namespace {

/// One of a caller's arrays, checked, and on the host.
class HostArray {
 public:
  HostArray(const void* start, const ArrayShape& shape, const Memory& memory, DeviceAccess* gpu,
            const char* name)
      : start_(static_cast<const uint8_t*>(start)),
        stride_bytes_(checkedArray(start, shape, memory, gpu, name)) {
    if (!memory.on_device || shape.count == 0) return;
    copy_.resize((shape.count - 1) * stride_bytes_ + shape.item_bytes);
    gpu->waitFor(memory.stream);
    gpu->copyToHost({static_cast<const std::byte*>(start), copy_.size()}, copy_.data());
    gpu->finish();
  }

  [[nodiscard]] const uint8_t* item(size_t i) const {
    return (copy_.empty() ? start_ : copy_.data()) + i * stride_bytes_;
  }
  [[nodiscard]] Float3 vectorAt(size_t i) const {
    Float3 vector;
    std::memcpy(&vector, item(i), sizeof vector);
    return vector;
  }
  [[nodiscard]] size_t strideBytes() const { return stride_bytes_; }

 private:
  const uint8_t* start_;
  size_t stride_bytes_;
  std::vector<uint8_t> copy_;
};

Lens lensOf(const Distortion& distortion, const std::string& name) {
  std::span<const double> terms = distortion.terms;
  while (!terms.empty() && terms.back() == 0) terms = terms.first(terms.size() - 1);
  return Lens::of(terms, distortion.is_fisheye, name);
}

void takeColorCamera(const ColorCamera& given, RawFrame& raw) {
  const std::string size = concat(given.width, "x", given.height);
  if (std::min(given.width, given.height) < 1 ||
      std::max(given.width, given.height) > kMaxImageSide) {
    throw InputError(concat("the colour camera's image is ", size, ". Give it from 1 to ",
                            kMaxImageSide, " pixels to a side."));
  }
  raw.color_from_depth = checkedPose(given.depth_from_color, "the colour camera's pose").inverse();
  const Lens lens = lensOf(given.distortion, "the colour camera");
  if (given.intrinsics != Intrinsics{} || lens != Lens{}) {
    requireValid(given.intrinsics, "the colour camera");
    raw.color_camera = Camera{given.intrinsics, given.width, given.height, lens};
  } else if (!raw.camera.hasShape(given.width, given.height)) {
    throw InputError(concat(
        "the colour image is ", size, ", and the depth image ", raw.camera.width, "x",
        raw.camera.height, ", so they show different views. Give the colour camera's intrinsics."));
  }
}

Timeline timelineOf(std::span<const TimedPose> path) {
  PoseList list;
  for (const TimedPose& timed : path) {
    const std::string name = concat("pose ", list.poses.size(), " of the path");
    if (!std::isfinite(timed.time_s))
      throw InputError(concat(name, ": its time is ", timed.time_s, ". Give it in seconds."));
    list.poses.push_back({checkedPose(timed.world_from_sensor, name), true, timed.time_s});
  }
  return {list, std::numeric_limits<double>::infinity()};
}

void takePath(const PointCloud& cloud, RawFrame& raw) {
  if (cloud.point_times == nullptr)
    throw InputError("path: the points have no times to de-skew them by. Set point_times.");
  Timeline timeline = timelineOf({cloud.path, cloud.path_count});
  if (cloud.path_count < 2 || !timeline.at(cloud.time_s).pose) {
    throw InputError(concat("the path has no poses around the scan's time, ",
                            exactText(cloud.time_s),
                            ". Give at least two, in seconds on the same clock."));
  }
  raw.motion.pose_after = [timeline = std::move(timeline), time_s = cloud.time_s](double after_s) {
    return timeline.at(time_s + after_s).pose;
  };
}

}  // namespace

DepthFrame depthsOf(const DepthImage& image) {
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
  frame.noise_m = image.noise_m;
  frame.intrinsics = image.intrinsics;
  return frame;
}

ColorSource colorSource(const uint8_t* bytes, ColorFormat format) {
  const bool has_alpha = format == ColorFormat::kRgba || format == ColorFormat::kBgra;
  const bool blue_first = format == ColorFormat::kBgr || format == ColorFormat::kBgra;
  return {bytes, has_alpha ? 4U : 3U, 0, blue_first};
}

void requireValid(const PointCloud& cloud) {
  if (cloud.count > kMaxScanPoints) {
    throw InputError(concat("count: the cloud has ", countText(cloud.count, "point"),
                            ", and the limit is ", groupedText(kMaxScanPoints), ". Split it."));
  }
  requireValid(cloud.range);
}

bool needsPreparing(const DepthImage& image) {
  return lensOf(image.distortion, "distortion") != Lens{} || image.depth_is_range ||
         (image.color_camera && image.colors != nullptr);
}

bool needsPreparing(const PointCloud& cloud) { return cloud.path != nullptr; }

RawFrame rawFrameOf(const DepthImage& image, DeviceAccess* gpu) {
  const auto copy_of = [&](const void* start, ChannelType type, size_t stride_bytes,
                           const char* name) {
    if (start == nullptr) return Image();
    Image copy(image.width, image.height, type, 1);
    const auto height = static_cast<size_t>(image.height);
    const size_t row_bytes = copy.bytes() / height;
    const HostArray rows(start, {height, row_bytes, copy.channelBytes(), stride_bytes},
                         image.memory, gpu, name);
    hostPacker().packRows(rows.item(0), rows.strideBytes(), row_bytes, height, copy.data<void>());
    return copy;
  };
  RawFrame raw;
  raw.world_from_sensor = checkedPose(image.world_from_camera, "world_from_camera");
  raw.units_per_m = depthsOf(image).units_per_m;
  raw.camera = {image.intrinsics, image.width, image.height,
                lensOf(image.distortion, "distortion")};
  const bool floats = image.format == DepthFormat::kFloat32;
  raw.depth = copy_of(image.depth, floats ? ChannelType::kFloat32 : ChannelType::kUint16,
                      image.row_stride_bytes, "depth");
  raw.mask = copy_of(image.mask, ChannelType::kUint8, image.mask_row_stride_bytes, "mask");
  raw.confidence = copy_of(image.confidence, ChannelType::kUint8, image.confidence_row_stride_bytes,
                           "confidence");
  if (image.colors == nullptr) return raw;

  const ColorCamera camera = image.color_camera.value_or(ColorCamera{image.width, image.height});
  takeColorCamera(camera, raw);
  const auto width = static_cast<size_t>(camera.width);
  const auto height = static_cast<size_t>(camera.height);
  ColorSource source = colorSource(image.colors, image.color_format);
  const HostArray rows(image.colors,
                       {height, width * source.stride_bytes, 1, image.color_row_stride_bytes},
                       image.memory, gpu, "colors");
  source.bytes = rows.item(0);
  source.row_stride_bytes = rows.strideBytes();
  raw.color.reshape(camera.width, camera.height, ChannelType::kUint8, 4);
  hostPacker().packColors(source, width, height, raw.color.data<Rgba>());
  return raw;
}

RawFrame rawFrameOf(const PointCloud& cloud, DeviceAccess* gpu) {
  requireValid(cloud);
  RawFrame raw;
  raw.is_cloud = true;
  raw.file = "point_times";
  raw.motion.asked_by = "the points' times";
  raw.time_s = cloud.time_s;
  raw.world_from_sensor = checkedPose(cloud.world_from_sensor, "world_from_sensor");
  if (cloud.path != nullptr) takePath(cloud, raw);

  const auto vectors = [&](const float* start, size_t stride_bytes, const char* name) {
    return HostArray(start, {cloud.count, sizeof(Float3), sizeof(float), stride_bytes},
                     cloud.memory, gpu, name);
  };
  const HostArray points = vectors(cloud.points_m, cloud.point_stride_bytes, "points_m");
  raw.cloud.points.resize(cloud.count);
  for (size_t i = 0; i < cloud.count; ++i) raw.cloud.points[i] = points.vectorAt(i).as<double>();
  if (cloud.normals != nullptr) {
    const HostArray normals = vectors(cloud.normals, cloud.normal_stride_bytes, "normals");
    for (size_t i = 0; i < cloud.count; ++i) raw.cloud.normals.push_back(normals.vectorAt(i));
  }
  if (cloud.colors != nullptr) {
    ColorSource source = colorSource(cloud.colors, cloud.color_format);
    const HostArray colors(cloud.colors,
                           {cloud.count, source.stride_bytes, 1, cloud.color_stride_bytes},
                           cloud.memory, gpu, "colors");
    source.bytes = colors.item(0);
    source.stride_bytes = colors.strideBytes();
    for (size_t i = 0; i < cloud.count; ++i) raw.cloud.colors.push_back(source.at(i));
  }
  if (cloud.point_times != nullptr) {
    checkedArray(cloud.point_times, {cloud.count, sizeof(double), alignof(double)}, {}, gpu,
                 "point_times");
    raw.cloud.times.assign(cloud.point_times, cloud.point_times + cloud.count);
  }
  return raw;
}

Preparation preparationOf(const DepthImage& image) {
  Preparation wanted;
  wanted.range = image.range;
  wanted.noise_m = image.noise_m;
  wanted.drop_edges = image.drop_edges;
  wanted.depth_is_range = image.depth_is_range;
  wanted.full_confidence = kFullConfidence;
  return wanted;
}

const LoadedScan& prepareCloud(RawFrame& raw, DepthRange range, Purpose purpose,
                               LoadedFrame& loaded) {
  Preparation wanted;
  wanted.purpose = purpose;
  wanted.range = range;
  wanted.clouds.frame = CloudFrame::kSensor;
  wanted.clouds.has_poses = true;
  // A blocked sensor's empty cloud has no times either.
  wanted.clouds.deskew = !raw.cloud.times.empty();
  prepare(raw, wanted, loaded);
  return loaded.scan.value();  // NOLINT(bugprone-unchecked-optional-access)
}

}  // namespace tsdf
