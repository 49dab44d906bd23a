#include "slam/local_map.h"

#include "slam/fit.h"

namespace tsdf {
namespace {

constexpr size_t kMostKeyFrames = 100;
constexpr std::array<double, LocalMap::kLevels> kBudgetShares{0.6, 0.2, 0.2};

}  // namespace

bool LocalMap::wants(const Pose& world_from_sensor) const {
  if (key_frames_.empty()) return true;
  const double spacing_m = voxelM(kWide) * (key_frames_.back().downsampled.isScan() ? 1 : 0.5);
  return displacementM(key_frames_.back().world_from_sensor, world_from_sensor, scale_m_) >=
         spacing_m;
}

void LocalMap::add(KeyFrame key) {
  key_frames_.push_back(std::move(key));
  // Key frames go several at a time, since a removal has a cost of its own.
  const auto distance_m = [&](const KeyFrame& other) {
    return length(other.world_from_sensor.translation_m -
                  key_frames_.back().world_from_sensor.translation_m);
  };
  if (distance_m(key_frames_.front()) > 4 * scale_m_) {
    std::vector<bool> is_far(key_frames_.size());
    for (size_t i = 0; i < is_far.size(); ++i)
      is_far[i] = distance_m(key_frames_[i]) > 3 * scale_m_;
    drop(is_far);
  }
  if (key_frames_.size() > kMostKeyFrames) drop(leastUseful());
}

void LocalMap::clear() {
  key_frames_.clear();
  dropLevels();
}

void LocalMap::takeColors() {
  if (!std::exchange(has_colors_, true)) dropLevels();
}

void LocalMap::dropLevels() {
  levels_ = {};
  frames_held_ = {};
}

void LocalMap::followScale(double depth_m) {
  recent_depth_m_ = key_frames_.empty()
                        ? depth_m
                        : 0.9 * recent_depth_m_ + 0.1 * std::min(depth_m, 4 * recent_depth_m_);
  if (!key_frames_.empty() && recent_depth_m_ < 1.6 * scale_m_ && recent_depth_m_ > scale_m_ / 2)
    return;
  scale_m_ = recent_depth_m_;
  dropLevels();
}

/// The key frames whose two neighbours are nearest to each other. The latest few are spared.
std::vector<bool> LocalMap::leastUseful() const {
  std::vector<std::pair<double, size_t>> by_gap;
  // Only every other one may go, so that no long stretch is emptied at once.
  for (size_t i = 1; i < key_frames_.size() * 7 / 8; i += 2)
    by_gap.emplace_back(displacementM(key_frames_[i - 1].world_from_sensor,
                                      key_frames_[i + 1].world_from_sensor, scale_m_),
                        i);
  std::ranges::sort(by_gap);
  std::vector<bool> is_least(key_frames_.size());
  for (size_t i = 0; i < kMostKeyFrames / 8; ++i) is_least[by_gap[i].second] = true;
  return is_least;
}

void LocalMap::drop(const std::vector<bool>& is_dropped) {
  for (size_t level = 0; level < kLevels; ++level) {
    std::vector<PosedDownsampledFrame> held;
    for (size_t i = 0; i < frames_held_[level]; ++i) {
      if (is_dropped[i])
        held.push_back({&key_frames_[i].downsampled, key_frames_[i].world_from_sensor});
    }
    if (!held.empty()) integrate(held, Pass::kRemove, has_colors_, *levels_[level]);
    frames_held_[level] -= held.size();
  }
  std::vector<KeyFrame> kept;
  for (size_t i = 0; i < key_frames_.size(); ++i) {
    if (!is_dropped[i]) kept.push_back(std::move(key_frames_[i]));
  }
  key_frames_ = std::move(kept);
}

double LocalMap::voxelM(Level level) const {
  // A scan's points are sparser than an image's, and its sensor moves farther between frames.
  constexpr std::array<double, kLevels> kImageVoxelsPerDepth{120, 30, 9};
  constexpr std::array<double, kLevels> kScanVoxelsPerDepth{75, 16, 4};
  return scale_m_ / (key_frames_.front().downsampled.isScan() ? kScanVoxelsPerDepth
                                                              : kImageVoxelsPerDepth)[level];
}

Map& LocalMap::at(Level level) {
  std::unique_ptr<Map>& map = levels_[level];
  if (!map)
    map = std::make_unique<Map>(alignmentSettings(voxelM(level)),
                                options_.share(kBudgetShares[level]));
  std::vector<PosedDownsampledFrame> missing;
  for (size_t& held = frames_held_[level]; held < key_frames_.size(); ++held)
    missing.push_back({&key_frames_[held].downsampled, key_frames_[held].world_from_sensor});
  integrate(missing, Pass::kAdd, has_colors_, *map);
  return *map;
}

std::vector<Pose> LocalMap::posesOfLookalikes(const DownsampledFrame& downsampled,
                                              size_t count) const {
  const Outline outline = outlineOf(downsampled);
  std::multimap<double, Pose> by_unlikeness;
  for (const KeyFrame& key : key_frames_) {
    if (!key.outline) key.outline = outlineOf(key.downsampled);
    by_unlikeness.emplace(unlikenessOf(outline, *key.outline), key.world_from_sensor);
  }
  std::vector<Pose> poses;
  for (const auto& [unlikeness, pose] : by_unlikeness) {
    const auto is_near = [&](const Pose& other) {
      return displacementM(pose, other, scale_m_) < voxelM(kWide);
    };
    if (poses.size() < count && std::ranges::none_of(poses, is_near)) poses.push_back(pose);
  }
  return poses;
}

const KeyFrame& LocalMap::nearestTo(const Pose& world_from_sensor) const {
  std::pair<double, const KeyFrame*> nearest{std::numeric_limits<double>::infinity(),
                                             &key_frames_.back()};
  for (const KeyFrame& key : key_frames_) {
    const double apart_m = displacementM(key.world_from_sensor, world_from_sensor, scale_m_);
    if (apart_m < nearest.first) nearest = {apart_m, &key};
  }
  return *nearest.second;
}

}  // namespace tsdf
