#include "slam/downsampled_frame.h"

#include "slam/shrinking.h"
#include "volume/blocks/key_index.h"
#include "volume/frames/frame_size.h"
#include "volume/map/map.h"

namespace tsdf {
namespace {

constexpr size_t kLeastReadings = 100;
/// Readings beyond this many typical depths are left out: they are few, noisy and costly.
constexpr double kMostDepthInTypical = 6;
/// In a corridor, only a scan's few far points hold it along the way.
constexpr double kMostRangeInTypical = 30;

bool isPlausible(double typical_depth_m) { return typical_depth_m > 1e-4 && typical_depth_m < 1e6; }

/// The step along both axes that keeps about one pixel in so many.
int strideFor(double pixels_each) {
  return std::max(static_cast<int>(std::lround(std::sqrt(pixels_each))), 1);
}

/// Returns 0 for no values.
double percentileOf(std::vector<double>& values, double share) {
  if (values.empty()) return 0;
  const auto at =
      values.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, at);
  return *at;
}

}  // namespace

DownsampledFrame::DownsampledFrame(const DepthFrame& frame, double pixels) {
  std::vector<double> sample_m;
  sampleReadings(frame, 16, [&](double depth_m) { sample_m.push_back(depth_m); });
  const double typical_m = percentileOf(sample_m, 0.5);
  if (!isPlausible(typical_m)) return;
  DepthFrame near = frame;
  near.range.max_m = std::min(frame.range.max_m, kMostDepthInTypical * typical_m);
  image_.units_per_m = 65000 / (kMostDepthInTypical * typical_m);
  const int stride = std::min(
      {strideFor(static_cast<double>(frame.pixels()) / pixels), frame.width, frame.height});
  const Shrinking shrinking{stride, static_cast<float>(image_.units_per_m / frame.units_per_m)};

  const auto& [fx, fy, cx, cy] = frame.intrinsics;
  const double first_centre = shrinking.margin() + 0.5 * shrinking.next();
  image_.intrinsics = {fx / stride, fy / stride, (cx - first_centre) / stride,
                       (cy - first_centre) / stride};
  image_.width = frame.width / stride;
  image_.height = frame.height / stride;
  depths_.resize(image_.pixels());
  readings_ = shrinking.apply(readingsOf(near), depths_.data());
  if (readings_ >= kLeastReadings) typical_depth_m_ = typical_m;
  if (frame.colors == nullptr) return;
  colors_.resize(image_.pixels());
  for (size_t row = 0, width = image_.width; row < static_cast<size_t>(image_.height); ++row) {
    const Rgba* from =
        frame.colors + (row * stride + shrinking.margin()) * frame.width + shrinking.margin();
    Rgba* to = &colors_[row * width];
    for (size_t column = 0; column < width; ++column) to[column] = from[column * stride];
  }
}

DownsampledFrame::DownsampledFrame(const ScanFrame& scan, std::span<const float> phases) {
  scan_.viewing = scan.viewing;
  scan_.view_m = scan.view_m;

  std::vector<double> sample_m;
  for (size_t i = 0; i < scan.count; i += 1 + scan.count / 2000)
    sample_m.push_back(length(scan.points_m[i].as<double>()));
  // A LiDAR's returns crowd near the sensor, so the median would say little of the scene.
  const double typical_m = percentileOf(sample_m, 0.75);
  if (!isPlausible(typical_m)) return;
  // What is very near rides along with the sensor, such as a car's roof.
  const auto least_m =
      static_cast<float>(scan.viewing == Viewing::kFromOrigin ? 0.15 * typical_m : 0);
  const auto most_m = static_cast<float>(kMostRangeInTypical * typical_m);
  const auto cells_per_m = static_cast<float>(80 / typical_m);

  KeyIndex cells(scan.count / 4);
  std::vector<float> counts;
  for (size_t i = 0; i < scan.count; ++i) {
    const Float3 point_m = scan.points_m[i];
    const float range_m2 = dot(point_m, point_m);
    if (!(range_m2 >= least_m * least_m && range_m2 <= most_m * most_m)) continue;
    const uint32_t cell = cells.insert(packKey(floorToInt(point_m * cells_per_m)));
    if (cell == counts.size()) {
      counts.push_back(0);
      points_m_.emplace_back();
      if (!phases.empty()) phases_.push_back(0);
    }
    ++counts[cell];
    points_m_[cell] = points_m_[cell] + point_m;
    if (!phases.empty()) phases_[cell] += phases[i];
  }
  for (size_t i = 0; i < counts.size(); ++i) points_m_[i] = points_m_[i] / counts[i];
  for (size_t i = 0; i < phases_.size(); ++i) phases_[i] /= counts[i];
  readings_ = points_m_.size();
  if (readings_ >= kLeastReadings) typical_depth_m_ = typical_m;
}

size_t DownsampledFrame::bytes() const {
  return sizeof(DownsampledFrame) + 2 * depths_.size() +
         4 * (colors_.size() + 3 * points_m_.capacity() + phases_.capacity());
}

void DownsampledFrame::addImageProbes(size_t most, const Trust& trust,
                                      std::vector<Probe>& probes) const {
  const int stride = strideFor(static_cast<double>(readings_) / static_cast<double>(most));
  const auto m_per_unit = static_cast<float>(1 / image_.units_per_m);
  const auto per_fx = static_cast<float>(1 / image_.intrinsics.fx);
  const auto trusted_m = static_cast<float>(trust.full_up_to_depths * typical_depth_m_);
  for (int row = stride / 2; row < image_.height; row += stride) {
    const Float3 first_ray = rayOf(image_.intrinsics, 0, row).as<float>();
    for (int column = stride / 2; column < image_.width; column += stride) {
      const int pixel = row * image_.width + column;
      const float depth_m = static_cast<float>(depths_[pixel]) * m_per_unit;
      if (depth_m == 0) continue;
      const Float3 ray = first_ray + Float3{static_cast<float>(column) * per_fx, 0, 0};
      // A depth camera's noise grows with the square of the depth.
      const float nearness = lesser(trusted_m / depth_m, 1.0F);
      probes.push_back(
          {ray * depth_m, nearness * nearness, hasColor() ? greyOf(colors_[pixel]) : kNoGrey});
    }
  }
}

void DownsampledFrame::addScanProbes(size_t most, const Trust& trust,
                                     std::vector<Probe>& probes) const {
  const auto typical_m = static_cast<float>(typical_depth_m_);
  const size_t count = std::min(most, readings_);
  for (size_t i = 0; i < count; ++i) {
    const Float3 point_m = points_m_[i * readings_ / count];
    const float range = length(point_m) / typical_m;
    probes.push_back({point_m,
                      lesser(trust.favors_far_points ? range / 1.5F : 1 / (range * range), 1.0F),
                      kNoGrey});
  }
}

AlignmentTask DownsampledFrame::addProbes(size_t most, std::vector<Probe>& probes,
                                          const Trust& trust) const {
  const size_t first = probes.size();
  if (first == 0) probes.reserve(std::min(2 * most, readings_));
  isScan() ? addScanProbes(most, trust, probes) : addImageProbes(most, trust, probes);
  double weight = 1e-30;
  Double3 sum_m{};
  double squares_m2 = 0;
  for (const Probe& probe : std::span(probes).subspan(first)) {
    const Double3 weighted_m = probe.point_m.as<double>() * double{probe.trust * probe.trust};
    weight += probe.trust * probe.trust;
    sum_m = sum_m + weighted_m;
    squares_m2 += dot(weighted_m, probe.point_m.as<double>());
  }
  const Double3 pivot_m = sum_m / weight;
  const double radius_m = std::sqrt(std::max(squares_m2 / weight - dot(pivot_m, pivot_m), 0.0));
  // The least radius keeps every lever, and so every equation, within its integers.
  return {static_cast<uint32_t>(first),
          static_cast<uint32_t>(probes.size() - first),
          pivot_m,
          std::max(radius_m, 0.05 * typical_depth_m_ + 1e-12),
          weight,
          {}};
}

DownsampledFrame::Reading DownsampledFrame::readingToward(Double3 point_m) const {
  const int pixel = pixelToward(point_m, image_);
  if (pixel < 0) return {};
  return {depths_[pixel] / image_.units_per_m, hasColor() ? greyOf(colors_[pixel]) : kNoGrey};
}

DepthFrame DownsampledFrame::image(const Pose& world_from_camera) const {
  DepthFrame frame = image_;
  frame.depth = depths_.data();
  frame.colors = hasColor() ? colors_.data() : nullptr;
  frame.world_from_camera = world_from_camera;
  return frame;
}

ScanFrame DownsampledFrame::scan(const Pose& world_from_sensor) const {
  ScanFrame frame = scan_;
  frame.points_m = points_m_.data();
  frame.count = points_m_.size();
  frame.world_from_sensor = world_from_sensor;
  return frame;
}

std::optional<double> DownsampledFrame::middlePhase() const {
  if (phases_.empty()) return std::nullopt;
  const auto [first, last] = std::ranges::minmax(phases_);
  return 0.5 * (first + last);
}

DownsampledFrame DownsampledFrame::deskewed(const Pose& motion) const {
  DownsampledFrame moved = *this;
  const double middle = middlePhase().value_or(0);
  const auto [w, xyz] = quaternionOf(motion.rotation);
  for (size_t i = 0; i < phases_.size(); ++i) {
    const double times = phases_[i] - middle;
    const Pose so_far{Quaternion{w, xyz * times}.rotation(), motion.translation_m * times};
    moved.points_m_[i] = (so_far * points_m_[i].as<double>()).as<float>();
  }
  return moved;
}

void integrate(std::span<const PosedDownsampledFrame> downsampled_frames, Pass pass,
               bool with_color, Map& map) {
  // This noise makes the band at the typical depth about as wide as the truncation, so that a frame
  // which starts some voxels off is still drawn in.
  constexpr double kNoiseVoxels = 1.35;
  const double voxel_m = map.header().settings.voxel_size_m;
  // The limit bounds the blocks of a downsampled frame that was made for a coarser grid.
  const DepthRange range{0, 600 * voxel_m};
  std::vector<DepthFrame> images;
  std::vector<ScanFrame> scans;
  for (const auto& [downsampled, world_from_sensor] : downsampled_frames) {
    if (downsampled->empty()) continue;
    if (downsampled->isScan()) {
      scans.emplace_back(downsampled->scan(world_from_sensor)).range = {0, 5 * range.max_m};
      scans.back().has_all_returns = false;
    } else {
      images.emplace_back(downsampled->image(world_from_sensor)).range = range;
      const double depth_m = downsampled->typicalDepthM();
      images.back().noise_m = kNoiseVoxels * voxel_m / (depth_m * depth_m);
      if (!with_color) images.back().colors = nullptr;
    }
  }
  map.integrate(images, pass);
  map.integrate(scans, pass);
}

double displacementM(const Pose& a, const Pose& b, double depth_m) {
  // The rows' differences give the chord of the angle between the rotations.
  const Mat3<double> apart{a.rotation.x - b.rotation.x, a.rotation.y - b.rotation.y,
                           a.rotation.z - b.rotation.z};
  const double chord =
      std::sqrt(0.5 * (dot(apart.x, apart.x) + dot(apart.y, apart.y) + dot(apart.z, apart.z)));
  return length(a.translation_m - b.translation_m) + chord * depth_m;
}

}  // namespace tsdf
