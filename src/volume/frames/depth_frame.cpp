#include "volume/frames/depth_frame.h"

#include <algorithm>

#include "base/message.h"
#include "rules/sensor_rule.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

/// 65535 is what sensors write where they saw nothing.
constexpr double kLargestUint16Reading = 65534;
/// Beyond this, a float image holds a marker for the sky rather than a depth.
constexpr double kFarthestVoxels = 1 << 17;

/// Readings past the range count too, and show what is within it to be free.
void seeFreeSpace(const DepthFrame& frame, DepthView& view) {
  view.seen_limit = -kNoDistance;
  const float largest_raw = allReadingsOf(frame).max_raw;
  if (readingsOf(frame).max_raw == largest_raw) return;
  view.clipped = true;
  view.z_limit = view.max_raw * view.samples_per_raw;
  view.max_raw = largest_raw;
}

}  // namespace

void requireValid(const DepthFrame& frame) {
  if (frame.depth == nullptr || std::min(frame.width, frame.height) < 1 ||
      std::max(frame.width, frame.height) > kMaxImageSide) {
    throw InputError(concat("the depth image is ", frame.width, "x", frame.height,
                            "; it needs pixels, and at most ", kMaxImageSide, " to a side."));
  }
  if (!(frame.units_per_m >= 1e-9 && frame.units_per_m <= 1e12)) {
    throw InputError(concat("the depth scale is ", frame.units_per_m,
                            ". Give the stored value of one metre, such as 1000."));
  }
  if (!(frame.noise_m >= 0 && frame.noise_m <= 1e6)) {
    throw InputError(concat("the noise is ", frame.noise_m,
                            ". Give its standard deviation at 1 m in metres, such as 0.002."));
  }
  requireValid(frame.range);
  requireValid(frame.intrinsics, "the frame");
  requireRigid(frame.world_from_camera, "the frame");
}

double defaultNoiseM(double voxel_size_m) {
  // Coarser voxels than a room's go with larger scenes, which take better sensors than a Kinect.
  constexpr double kKinectNoiseM = 0.002;
  constexpr double kRoomVoxelM = 0.02;
  // Halving leaves a short decimal, which a user can state again.
  double noise_m = kKinectNoiseM;
  while (noise_m * voxel_size_m >= 2 * kKinectNoiseM * kRoomVoxelM) noise_m /= 2;
  return noise_m;
}

SensorTerms sensorTermsOf(const Intrinsics& intrinsics, double noise_m,
                          const VolumeSettings& settings) {
  // Slopes span about a degree, whatever the image's size.
  constexpr double kSlopeRad = 0.01;
  // Steps of this many times a pixel's width to both sides are those of a surface at 80 degrees.
  constexpr double kFlyingSlope = 6;
  const auto& [fx, fy, cx, cy] = intrinsics;
  const double focal = std::min(std::fabs(fx), std::fabs(fy));
  const double slope_pixels =
      std::clamp(std::round(kSlopeRad * focal), 2.0, 1.0 * kMostSlopePixels);
  const double samples_per_m = kMaxSample / settings.truncation_m;
  const double voxel = settings.voxel_size_m * samples_per_m;
  const double noise_voxels = noise_m / settings.voxel_size_m;
  // A planner needs a new obstacle to outvote the free space soon, more than it needs thin boards.
  const double truncations =
      settings.free_space ? 1 / SensorRule::kTailInReaches : SensorRule::kReachInTruncations;
  const double least_reach =
      std::max(truncations * kMaxSample, SensorRule::kLeastReachVoxels * voxel);
  const auto single = [](double value) { return static_cast<float>(value); };
  return {.pixels = nullptr,
          .noise_per_sample = single(noise_m / samples_per_m),
          .voxels_per_sample = single(1 / voxel),
          // With fine voxels, the noise at 1 m sets the scale, or all weights would be the least.
          .even_variance = single(SensorRule::kEvenNoiseVoxels * SensorRule::kEvenNoiseVoxels +
                                  noise_voxels * noise_voxels),
          .least_reach = single(least_reach),
          .most_reach = single(std::max(least_reach, SensorRule::kMostReachVoxels * voxel)),
          .clears = settings.free_space,
          .slope_pixels = static_cast<int32_t>(slope_pixels),
          .per_slope_pixel = single(1 / slope_pixels),
          .fx_in_slopes = single(fx / slope_pixels),
          .fy_in_slopes = single(fy / slope_pixels),
          .cx = single(cx),
          .cy = single(cy),
          .flying_share = single(kFlyingSlope / focal)};
}

void DepthFrame::hashContent() {
  depth_hash = hashBytes(depth, depthBytes());
  color_hash = colors != nullptr ? hashBytes(colors, pixels() * sizeof(Rgba)) : Hash{};
  confidence_hash = confidence != nullptr ? hashBytes(confidence, pixels()) : Hash{};
}

void requireValid(const DepthRange& range) {
  if (range.min_m >= 0 && range.max_m >= range.min_m) return;
  throw InputError(concat("the range is from ", range.min_m, " to ", range.max_m,
                          " m. The least depth must be from 0 up to the greatest."));
}

void requireValid(const Intrinsics& intrinsics, const std::string& where) {
  const auto is_focal = [](double f) { return std::fabs(f) >= 1 && std::fabs(f) <= 1e7; };
  if (is_focal(intrinsics.fx) && is_focal(intrinsics.fy) && std::fabs(intrinsics.cx) <= 1e6 &&
      std::fabs(intrinsics.cy) <= 1e6) {
    return;
  }
  throw InputError(concat(
      where, ": fx, fy, cx, cy are ", intrinsics.fx, ", ", intrinsics.fy, ", ", intrinsics.cx, ", ",
      intrinsics.cy, ", which is no camera. Give them in pixels, such as 525,525,319.5,239.5."));
}

BlockKey blockAt(Double3 point_m, double voxel_size_m) {
  const Double3 blocks = point_m / (voxel_size_m * kBlockSide);
  // The margin keeps every block within reach of this one in range too.
  constexpr double kLimit = std::numeric_limits<int32_t>::max() - 4.0 * kKeyReach;
  if (!(std::max({std::fabs(blocks.x), std::fabs(blocks.y), std::fabs(blocks.z)}) < kLimit)) {
    throw InputError(
        Message("the position (", point_m.x, ", ", point_m.y, ", ", point_m.z,
                ") m is too far from the origin for voxels of ", voxel_size_m,
                " m. Move the poses nearer to it, or raise the voxel size with {voxel}."));
  }
  return floorEach(blocks).as<int32_t>();
}

Int3 offsetFromAnchor(BlockKey block, BlockKey anchor, double reach_blocks, double voxel_size_m) {
  const Double3 offset = block.as<double>() - anchor.as<double>();
  const double farthest = maxMagnitude(offset);
  if (!(farthest + reach_blocks + 2 < kKeyReach)) {
    const double block_m = voxel_size_m * kBlockSide;
    throw InputError(Message(
        "a frame reaches ", (farthest + reach_blocks) * block_m,
        " m from the first one, and with voxels of ", voxel_size_m, " m one run spans ",
        kKeyReach * block_m,
        " m. Check the poses, or raise the voxel size with {voxel}, or lower {max-depth}."));
  }
  return offset.as<int32_t>();
}

DepthView readingsOf(const DepthFrame& frame) {
  DepthView view{};
  view.depth = frame.depth;
  view.colors = frame.colors;
  view.confidence = frame.confidence;
  view.width = frame.width;
  view.height = frame.height;
  view.type = frame.type;
  view.on_device = frame.on_device;
  double min_raw = frame.range.min_m * frame.units_per_m;
  double max_raw = frame.range.max_m * frame.units_per_m;
  if (frame.type == DepthType::kUint16) {
    // 1.1 m times 1000 is a hair over 1100, which must still count as inside.
    constexpr double kHair = 1e-7;
    min_raw = std::max(std::ceil(min_raw - kHair), 1.0);
    max_raw = std::min(std::floor(max_raw + kHair), kLargestUint16Reading);
  }
  view.min_raw = static_cast<float>(std::clamp(min_raw, 1e-30, 1e30));
  view.max_raw = static_cast<float>(std::min(max_raw, 1e30));
  return view;
}

DepthView allReadingsOf(DepthFrame frame) {
  frame.range = {};
  return readingsOf(frame);
}

bool hasReading(DepthView view, size_t row_stride_bytes) {
  const auto* start = static_cast<const std::byte*>(view.depth);
  const size_t row_bytes =
      static_cast<size_t>(view.width) * (view.type == DepthType::kUint16 ? 2 : 4);
  for (int row = 0; row < view.height; ++row) {
    view.depth = start + row * (row_stride_bytes != 0 ? row_stride_bytes : row_bytes);
    for (int column = 0; column < view.width; ++column) {
      if (isReading(view, rawAt(view, column))) return true;
    }
  }
  return false;
}

DepthView makeView(const DepthFrame& frame, const VolumeSettings& settings, BlockKey anchor) {
  requireValid(frame);
  const double voxel_m = settings.voxel_size_m;
  const double samples_per_m = kMaxSample / settings.truncation_m;
  DepthView view = readingsOf(frame);
  if (frame.type == DepthType::kFloat32) {
    view.max_raw =
        std::min(view.max_raw, static_cast<float>(kFarthestVoxels * voxel_m * frame.units_per_m));
  }
  view.samples_per_raw = static_cast<float>(samples_per_m / frame.units_per_m);

  const auto& [fx, fy, centre_x, centre_y] = frame.intrinsics;
  const double cx = centre_x + 0.5;
  const double cy = centre_y + 0.5;
  const Mat3<double> image_from_camera{{fx, 0, cx}, {0, fy, cy}, {0, 0, 1}};
  const Mat3<double> image_from_voxels =
      image_from_camera * frame.world_from_camera.inverse().rotation * (voxel_m * samples_per_m);
  const BlockKey camera_block = blockAt(frame.world_from_camera.translation_m, voxel_m);
  const Double3 camera =
      frame.world_from_camera.translation_m / voxel_m - voxelCentre(camera_block, {});
  const Mat3<double> steps = image_from_voxels.transposed();
  view.origin = (image_from_voxels * -camera).as<float>();
  view.step_x = steps.x.as<float>();
  view.step_y = steps.y.as<float>();
  view.step_z = steps.z.as<float>();

  const Mat3<double> voxels_from_camera =
      frame.world_from_camera.rotation * (1 / (voxel_m * samples_per_m));
  const Double3 camera_ray{-cx / fx, -cy / fy, 1};
  view.camera = camera.as<float>();
  view.ray = (voxels_from_camera * camera_ray).as<float>();
  view.ray_du = (voxels_from_camera * Double3{1 / fx, 0, 0}).as<float>();
  view.ray_dv = (voxels_from_camera * Double3{0, 1 / fy, 0}).as<float>();

  const double longest_ray = std::max(std::fabs(cx), std::fabs(frame.width - cx)) / std::fabs(fx) +
                             std::max(std::fabs(cy), std::fabs(frame.height - cy)) / std::fabs(fy);
  const double band_m = settings.truncation_m + SensorRule::kMostReachVoxels * voxel_m;
  const double reach_m = 1.1 * (longest_ray + 1) * (view.max_raw / frame.units_per_m + band_m);
  view.camera_block =
      offsetFromAnchor(camera_block, anchor, reach_m / (voxel_m * kBlockSide), voxel_m);

  view.region = regionVoxels(settings, anchor);
  view.z_limit = -kNoDistance;
  view.clipped = settings.region.has_value();
  view.by_sensor = settings.weighting == Weighting::kSensor;
  view.seen_limit = view.by_sensor ? SensorRule::kSeenLimit : kSeenLimit;
  if (settings.free_space) seeFreeSpace(frame, view);
  view.weighted = view.by_sensor || frame.confidence != nullptr;
  if (view.by_sensor) view.sensor = sensorTermsOf(frame.intrinsics, frame.noise_m, settings);
  return view;
}

std::optional<DepthView> viewPastRange(const DepthFrame& frame, DepthView view) {
  view.clipped = true;
  view.only_clears = true;
  view.z_limit = view.max_raw * view.samples_per_raw;
  view.min_raw = std::nextafter(view.max_raw, std::numeric_limits<float>::infinity());
  view.max_raw = allReadingsOf(frame).max_raw;
  if (!std::isfinite(frame.range.max_m) || (!view.on_device && !hasReading(view)))
    return std::nullopt;
  return view;
}

}  // namespace tsdf
