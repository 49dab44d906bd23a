#include "tracking/sketch.h"

#include "cpu/key_index.h"
#include "frames/frame_size.h"
#include "map/map.h"
#include "rules/packing.h"

namespace tsdf {
namespace {

constexpr size_t kLeastReadings = 100;
/// Readings beyond this many typical depths are left out: they are few, noisy and costly.
constexpr double kMostDepthInTypical = 6;

/// Returns 0 for no values.
double percentileOf(std::vector<double>& values, double share) {
  if (values.empty()) return 0;
  const auto at =
      values.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, at);
  return *at;
}

/// The mean of four neighbouring readings, or 0 if one is missing or they lie across an edge.
template <typename Pixel>
float meanOfSquare(const DepthView& view, const Pixel* first, int next) {
  const float raws[] = {static_cast<float>(first[0]), static_cast<float>(first[next]),
                        static_cast<float>(first[next * view.width]),
                        static_cast<float>(first[next * view.width + next])};
  const float least = lesser(lesser(raws[0], raws[1]), lesser(raws[2], raws[3]));
  const float most = greater(greater(raws[0], raws[1]), greater(raws[2], raws[3]));
  const float mean = ((raws[0] + raws[1]) + (raws[2] + raws[3])) * 0.25F;
  // The mean's own test catches a NaN.
  return least >= view.min_raw && most <= lesser(view.max_raw, kEdgeRatio * least) && mean > 0
             ? mean
             : 0;
}

}  // namespace

Sketch::Sketch(const DepthFrame& frame, double pixels) {
  std::vector<double> sample_m;
  sampleReadings(frame, 16, [&](double depth_m) { sample_m.push_back(depth_m); });
  const double typical_m = percentileOf(sample_m, 0.5);
  DepthFrame near = frame;
  near.range.max_m = std::min(frame.range.max_m, kMostDepthInTypical * typical_m);
  const DepthView view = readingsOf(near);

  // Each new pixel is the mean of the 2x2 in the middle of those that it stands for.
  const int stride =
      std::clamp(static_cast<int>(std::sqrt(static_cast<double>(frame.pixels()) / pixels) + 0.5), 1,
                 std::min(frame.width, frame.height));
  const int next = stride > 1 ? 1 : 0;
  const int margin = (stride - 1 - next) / 2;
  const auto& [fx, fy, cx, cy] = frame.intrinsics;
  const double first_centre = margin + 0.5 * next;
  image_.intrinsics = {fx / stride, fy / stride, (cx - first_centre) / stride,
                       (cy - first_centre) / stride};
  image_.width = frame.width / stride;
  image_.height = frame.height / stride;
  image_.type = DepthType::kFloat32;
  image_.units_per_m = 1;
  depths_m_.resize(image_.pixels());
  colors_.resize(frame.colors != nullptr ? image_.pixels() : 0);
  const auto m_per_raw = static_cast<float>(1 / frame.units_per_m);
  const auto shrink = [&, width = image_.width](const auto* raws) {
    for (int row = 0; row < image_.height; ++row) {
      const int start = (row * stride + margin) * frame.width + margin;
      float* depths_m = &depths_m_[static_cast<size_t>(row) * width];
      for (int column = 0; column < width; ++column)
        depths_m[column] = meanOfSquare(view, raws + start + column * stride, next) * m_per_raw;
      for (int column = 0; column < width && frame.colors != nullptr; ++column)
        colors_[row * width + column] = frame.colors[start + column * stride];
    }
  };
  frame.type == DepthType::kUint16 ? shrink(static_cast<const uint16_t*>(frame.depth))
                                   : shrink(static_cast<const float*>(frame.depth));
  readings_ = std::ranges::count_if(depths_m_, [](float depth_m) { return depth_m > 0; });
  if (readings_ >= kLeastReadings && typical_m > 1e-6 && typical_m < 1e6)
    typical_depth_m_ = typical_m;
}

Sketch::Sketch(const ScanFrame& scan, std::span<const float> phases) {
  scan_.viewing = scan.viewing;
  scan_.view_m = scan.view_m;
  std::vector<double> sample_m;
  for (size_t i = 0; i < scan.count; i += 1 + scan.count / 2000)
    sample_m.push_back(length(scan.points_m[i].as<double>()));
  // A LiDAR's returns crowd near the sensor, so the median would say little of the scene.
  const double typical_m = percentileOf(sample_m, 0.75);
  if (!(typical_m > 1e-6 && typical_m < 1e6)) return;
  // What is very near rides along with the sensor, such as a car's roof.
  const auto least_m =
      static_cast<float>(scan.viewing == Viewing::kFromOrigin ? 0.15 * typical_m : 0);
  const auto most_m = static_cast<float>(kMostDepthInTypical * typical_m);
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

size_t Sketch::bytes() const {
  return sizeof(Sketch) +
         4 * (depths_m_.size() + colors_.size() + 3 * points_m_.capacity() + phases_.capacity());
}

void Sketch::addImageProbes(size_t most, double trusted_depths, std::vector<Probe>& probes) const {
  const int stride = std::max(
      static_cast<int>(std::sqrt(static_cast<double>(readings_) / static_cast<double>(most)) + 0.5),
      1);
  const auto per_fx = static_cast<float>(1 / image_.intrinsics.fx);
  const auto trusted_m = static_cast<float>(trusted_depths * typical_depth_m_);
  for (int row = stride / 2; row < image_.height; row += stride) {
    const Float3 first_ray = rayOf(image_.intrinsics, 0, row).as<float>();
    for (int column = stride / 2; column < image_.width; column += stride) {
      const int pixel = row * image_.width + column;
      const float depth_m = depths_m_[pixel];
      if (depth_m == 0) continue;
      const Float3 ray = first_ray + Float3{static_cast<float>(column) * per_fx, 0, 0};
      // A depth camera's noise grows with the square of the depth.
      const float nearness = lesser(trusted_m / depth_m, 1.0F);
      probes.push_back(
          {ray * depth_m, nearness * nearness, hasColor() ? greyOf(colors_[pixel]) : kNoGrey});
    }
  }
}

void Sketch::addScanProbes(size_t most, std::vector<Probe>& probes) const {
  // A LiDAR's far points are as exact as its near ones, which are far more and must not drown them.
  const auto far_m = static_cast<float>(1.5 * typical_depth_m_);
  const size_t count = std::min(most, readings_);
  for (size_t i = 0; i < count; ++i) {
    const Float3 point_m = points_m_[i * readings_ / count];
    probes.push_back({point_m, lesser(length(point_m) / far_m, 1.0F), kNoGrey});
  }
}

AlignmentTask Sketch::addProbes(size_t most, std::vector<Probe>& probes,
                                double trusted_depths) const {
  const size_t first = probes.size();
  isScan() ? addScanProbes(most, probes) : addImageProbes(most, trusted_depths, probes);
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

DepthFrame Sketch::image(const Pose& world_from_camera) const {
  DepthFrame frame = image_;
  frame.depth = depths_m_.data();
  frame.colors = hasColor() ? colors_.data() : nullptr;
  frame.world_from_camera = world_from_camera;
  return frame;
}

ScanFrame Sketch::scan(const Pose& world_from_sensor) const {
  ScanFrame frame = scan_;
  frame.points_m = points_m_.data();
  frame.count = points_m_.size();
  frame.world_from_sensor = world_from_sensor;
  return frame;
}

std::optional<double> Sketch::middlePhase() const {
  if (phases_.empty()) return std::nullopt;
  const auto [first, last] = std::ranges::minmax(phases_);
  return 0.5 * (first + last);
}

Sketch Sketch::deskewed(const Pose& motion) const {
  Sketch moved = *this;
  const double middle = middlePhase().value_or(0);
  const auto [w, xyz] = quaternionOf(motion.rotation);
  for (size_t i = 0; i < phases_.size(); ++i) {
    const double times = phases_[i] - middle;
    const Pose so_far{Quaternion{w, xyz * times}.rotation(), motion.translation_m * times};
    moved.points_m_[i] = (so_far * points_m_[i].as<double>()).as<float>();
  }
  return moved;
}

void integrate(std::span<const PosedSketch> sketches, Pass pass, bool with_color, Map& map) {
  // The limit bounds the blocks of a sketch that was made for a coarser grid.
  const DepthRange range{0, 600 * map.header().settings.voxel_size_m};
  std::vector<DepthFrame> images;
  std::vector<ScanFrame> scans;
  for (const auto& [sketch, world_from_sensor] : sketches) {
    if (sketch->empty()) continue;
    if (sketch->isScan()) {
      scans.emplace_back(sketch->scan(world_from_sensor)).range = range;
    } else {
      images.emplace_back(sketch->image(world_from_sensor)).range = range;
      if (!with_color) images.back().colors = nullptr;
    }
  }
  map.integrate(images, pass);
  map.integrate(scans, pass);
}

double displacementM(const Pose& a, const Pose& b, double depth_m) {
  const Double3 turn = quaternionOf(a.rotation.transposed() * b.rotation).xyz;
  return length(a.translation_m - b.translation_m) + 2 * length(turn) * depth_m;
}

}  // namespace tsdf
