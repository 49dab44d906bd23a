#include "surface/texture/photo_view.h"

#include <utility>

#include "base/percentile.h"
#include "volume/cpu/wide_vectors.h"

namespace tsdf {
namespace {

constexpr int kLeastGridWidth = 200;
constexpr float kNoSurfaceM = 1e30F;
/// Depths that differ by more than this share belong to two surfaces.
constexpr float kStepShare = 0.04F;

Projection projectionOf(const Chart& chart, const ViewFrustum& frustum) {
  const auto step = [&](Double3 axis) { return frustum.projectDirection(axis * chart.texel_m); };
  const Mat3<double> steps{step(chart.axes.x), step(chart.axes.y), step(chart.axes.z)};
  return {frustum.project(chart.origin_m).as<float>(), steps.transposed().as<float>()};
}

}  // namespace

void shrinkColors(const Image& image, int factor, Image& small) {
  small.reshape(std::max(image.width() / factor, 1), std::max(image.height() / factor, 1),
                ChannelType::kUint8, 4);
  const int across = std::min(factor, image.width());
  const int down = std::min(factor, image.height());
  std::vector<uint32_t> sums(size_t{4} * image.width());
  for (int row = 0; row < small.height(); ++row) {
    std::ranges::fill(sums, 0);
    for (int i = 0; i < down; ++i) {
      const uint8_t* levels = image.data<uint8_t>() + (row * factor + i) * sums.size();
      for (size_t at = 0; at < sums.size(); ++at) sums[at] += levels[at];
    }
    for (int column = 0; column < small.width(); ++column) {
      Vec3<uint32_t> sum{};
      for (int at = 4 * column * factor; at < 4 * (column * factor + across); at += 4)
        sum = sum + Vec3<uint32_t>{sums[at], sums[at + 1], sums[at + 2]};
      small.data<Rgba>()[row * small.width() + column] =
          colorOf(sum.as<float>() / static_cast<float>(across * down));
    }
  }
}

Viewpoint shrunk(const Viewpoint& view, int factor) {
  const auto& [fx, fy, cx, cy] = view.intrinsics;
  return {std::max(view.width / factor, 1),
          std::max(view.height / factor, 1),
          {fx / factor, fy / factor, (cx + 0.5) / factor - 0.5, (cy + 0.5) / factor - 0.5},
          view.world_from_camera};
}

PhotoView::ChartView::ChartView(const PhotoView& photo, const Chart& chart)
    : to_pixels_(projectionOf(chart, photo.frustum_)),
      to_cells_(projectionOf(chart, photo.grid_frustum_)),
      cells_{photo.depths_m_.data(), photo.trusts_.data(), photo.grid_.width, photo.grid_.height},
      eye_(chart.placeOf(photo.grid_.world_from_camera.translation_m)) {}

Bundle<float> PhotoView::ChartView::cosinesAt(const NodeBundle& nodes) const {
  Bundle<float> cosines;
  for (int i = 0; i < kBundleSize; ++i) {
    const Float3 way = eye_ - nodes.places.at(i);
    cosines[i] = dot(nodes.normals.at(i), way) / length(way);
  }
  return cosines;
}

void PhotoView::look(int shrink, const Rasterizer& mesh) {
  shrink_ = shrink;
  if (shrink > 1) shrinkColors(photo_.colors, shrink, shrunk_);
  view_ = shrunk(
      {photo_.colors.width(), photo_.colors.height(), photo_.intrinsics, photo_.world_from_camera},
      shrink);
  shrinkColors(colors(), kBroadPixels, broad_);
  drawMesh(mesh);
  distrustBlankPixels();
  if (photo_.depth) compareWithMeasuredDepth(*photo_.depth);
  distrustOutlines();
}

void PhotoView::correctPose(const Pose& correction) {
  view_.world_from_camera = grid_.world_from_camera * correction;
  frustum_ = ViewFrustum(view_);
}

PhotoView PhotoView::release() {
  PhotoView released = std::exchange(*this, {});
  released.photo_.depth.reset();
  std::swap(photo_.depth_pixels, released.photo_.depth_pixels);
  if (released.shrink_ > 1) std::swap(photo_.colors, released.photo_.colors);
  return released;
}

PhotoView PhotoView::withoutColors() const {
  PhotoView bare;
  bare.view_ = view_;
  bare.frustum_ = frustum_;
  bare.grid_ = grid_;
  bare.grid_frustum_ = grid_frustum_;
  bare.depths_m_ = depths_m_;
  bare.trusts_ = trusts_;
  return bare;
}

void PhotoView::distrust(std::span<const Spot> spots) {
  constexpr float kLeastTrust = 0.001F;
  const Intrinsics& lens = grid_.intrinsics;
  for (const Spot& spot : spots) {
    const Float3 centre =
        Double3{lens.fx * spot.x + lens.cx, lens.fy * spot.y + lens.cy, 0}.as<float>();
    const float radius = std::clamp(spot.radius * static_cast<float>(std::fabs(lens.fx)), 2.0F,
                                    static_cast<float>(grid_.width) / 8);
    const Int3 first = greaterEach(floorToInt(centre - Float3{radius, radius, 0}), {});
    const Int3 last = lesserEach(floorToInt(centre + Float3{radius, radius, 0}),
                                 {grid_.width - 1, grid_.height - 1, 0});
    for (int row = first.y; row <= last.y; ++row) {
      for (int column = first.x; column <= last.x; ++column) {
        // Trust comes back over the outer half of the radius, so that no seam shows.
        const float away = length(Int3{column, row, 0}.as<float>() - centre) / radius;
        const float rise = greater(2 * away - 1, 0.0F);
        float& trust = trusts_[row * grid_.width + column];
        trust = lesser(trust, rise * rise + kLeastTrust);
      }
    }
  }
}

void PhotoView::drawMesh(const Rasterizer& mesh) {
  const int cell_pixels = std::max(std::max(view_.width, view_.height) / kLeastGridWidth, 1);
  grid_ = shrunk(view_, cell_pixels);
  grid_frustum_ = ViewFrustum(grid_);
  depths_m_.assign(static_cast<size_t>(grid_.width) * grid_.height, kNoSurfaceM);
  trusts_.assign(depths_m_.size(), 0);
  mesh.draw(grid_, [&](const Fragment& fragment) {
    const auto depth_m = static_cast<float>(fragment.depth_m);
    if (depth_m >= depths_m_[fragment.pixel]) return;
    depths_m_[fragment.pixel] = depth_m;
    trusts_[fragment.pixel] = fragment.is_front ? 1 : 0;
  });
}

/// A cell's pixels mix with those around, and a fitted pose moves it a little. So it needs a colour
/// one cell beyond each of its corners.
void PhotoView::distrustBlankPixels() {
  const Image& photo = photo_.colors;
  const int step = photo.width() / grid_.width;
  const auto has_color = [&](int column, int row) {
    return isColor(
        photo.data<Rgba>()[std::clamp(row * step, 0, photo.height() - 1) * photo.width() +
                           std::clamp(column * step, 0, photo.width() - 1)]);
  };
  for (int row = 0; row < grid_.height; ++row) {
    for (int column = 0; column < grid_.width; ++column) {
      if (!has_color(column - 1, row - 1) || !has_color(column + 2, row - 1) ||
          !has_color(column - 1, row + 2) || !has_color(column + 2, row + 2))
        trusts_[row * grid_.width + column] = 0;
    }
  }
}

/// Where the sensor measured something else, a thing that is not in the mesh was in the way.
void PhotoView::compareWithMeasuredDepth(const DepthFrame& frame) {
  const float unmeasured_trust = photo_.is_masked ? 0 : 0.5F;
  const DepthView readings = allReadingsOf(frame);
  const auto metres_per_unit = static_cast<float>(1 / frame.units_per_m);
  const ViewFrustum sensor({frame.width, frame.height, frame.intrinsics, frame.world_from_camera});
  const auto ray_at = [&](int column, int row) {
    return sensor
        .projectDirection(grid_.world_from_camera.rotation * rayOf(grid_.intrinsics, column, row))
        .as<float>();
  };
  const Float3 eye = sensor.project(grid_.world_from_camera.translation_m).as<float>();
  const Float3 step = ray_at(1, 0) - ray_at(0, 0);
  // Each loop does one step for a whole row, with no branch, so that it vectorises.
  const int width = grid_.width;
  std::vector<int32_t> pixels(width);
  std::vector<float> expected_m(width);
  std::vector<float> raws(width);
  const auto compare_row = [&, eye, step, readings, width](Float3 first, const float* depths_m,
                                                           float* trusts) {
    for (int i = 0; i < width; ++i) {
      const Float3 point = eye + (first + step * static_cast<float>(i)) * depths_m[i];
      const float u = point.x / point.z + 0.5F;
      const float v = point.y / point.z + 0.5F;
      const bool is_inside =
          allOf(point.z > 0, u >= 0, v >= 0, u < static_cast<float>(readings.width),
                v < static_cast<float>(readings.height));
      pixels[i] = static_cast<int>(is_inside ? v : 0) * readings.width +
                  static_cast<int>(is_inside ? u : -1);
      expected_m[i] = point.z;
    }
    for (int i = 0; i < width; ++i) raws[i] = pixels[i] >= 0 ? rawAt(readings, pixels[i]) : 0;
    for (int i = 0; i < width; ++i) {
      const bool is_apart =
          std::fabs(raws[i] * metres_per_unit - expected_m[i]) > kStepShare * expected_m[i];
      const float measured_trust = is_apart ? 0 : trusts[i];
      const float trust = isReading(readings, raws[i]) ? measured_trust : unmeasured_trust;
      trusts[i] = trusts[i] == 0 ? 0 : trust;
    }
  };
  for (int row = 0; row < grid_.height; ++row)
    withWideVectors(
        [&] { compare_row(ray_at(0, row), &depths_m_[row * width], &trusts_[row * width]); });
}

/// The mesh's outlines are some pixels off in a photo, so colours near them may be the
/// background's.
void PhotoView::distrustOutlines() {
  constexpr int kFullSteps = 4;
  constexpr float kTrustBySteps[kFullSteps + 1] = {0.001F, 0.02F, 0.2F, 0.6F, 1};
  const int width = grid_.width;
  const auto count = static_cast<int>(trusts_.size());
  // These are the steps from each cell to the nearest outline. The photo's border counts as one.
  std::vector<int16_t> steps(count);
  for (int row = 1; row + 1 < grid_.height; ++row) {
    for (int at = row * width + 1; at < (row + 1) * width - 1; ++at) {
      const auto gap_m = [&](int other) { return std::fabs(depths_m_[other] - depths_m_[at]); };
      const float step_m = greater(greater(gap_m(at - 1), gap_m(at + 1)),
                                   greater(gap_m(at - width), gap_m(at + width)));
      steps[at] = kFullSteps * static_cast<int>(trusts_[at] != 0) *
                  static_cast<int>(step_m <= kStepShare * depths_m_[at]);
    }
  }
  // A few rounds that each reach one step farther vectorise, which two sweeps would not.
  std::vector<int16_t> before;
  for (int round = 1; round < kFullSteps; ++round) {
    before = steps;
    for (int at = width; at < count - width; ++at) {
      const int16_t nearest = lesser(lesser(before[at - 1], before[at + 1]),
                                     lesser(before[at - width], before[at + width]));
      steps[at] = lesser(before[at], static_cast<int16_t>(nearest + 1));
    }
  }
  for (int at = 0; at < count; ++at) {
    // Near an outline, a pixel with no depth most likely shows what lies beyond it.
    const bool is_beyond = trusts_[at] < 1 && steps[at] < kFullSteps - 1;
    trusts_[at] *= is_beyond ? 0 : kTrustBySteps[steps[at]];
  }
}

Bundle<float> PhotoView::centralitiesOf(const Sights& sights) const {
  const auto within = [](float at, int side) {
    const float share = (at + 1) / static_cast<float>(side + 1);
    return lesser(greater(6 * lesser(share, 1 - share), 0.0F), 1.0F);
  };
  Bundle<float> centralities;
  for (int i = 0; i < kBundleSize; ++i)
    centralities[i] = within(sights.x[i], view_.width) * within(sights.y[i], view_.height);
  return centralities;
}

std::optional<double> PhotoView::typicalDepthM() const {
  std::vector<float> depths_m;
  for (size_t cell = 0; cell < trusts_.size(); ++cell) {
    if (trusts_[cell] > 0) depths_m.push_back(depths_m_[cell]);
  }
  if (depths_m.empty()) return std::nullopt;
  return percentileOf(depths_m, 0.5);
}

size_t PhotoView::bytes() const {
  return photo_.colors.bytes() + photo_.depth_pixels.bytes() + shrunk_.bytes() + broad_.bytes() +
         2 * sizeof(float) * trusts_.size();
}

}  // namespace tsdf
