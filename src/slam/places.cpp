#include "slam/places.h"

#include <map>

#include "slam/feature_matching.h"

namespace tsdf {
namespace {

constexpr int kKeyBits = 16;
/// Only a frame's strongest features count.
constexpr size_t kMostFeatures = 300;
/// Only the latest entries of a bucket are read, which bounds the time of a search.
constexpr int kMostEntries = 24;
constexpr int kMostBitsOff = 48;
constexpr double kLeastVotes = 1;

size_t bucketOf(const Descriptor& descriptor, size_t table) {
  return table << kKeyBits | (descriptor[table / 2] >> table % 2 * 32 & ((1U << kKeyBits) - 1));
}

std::span<const Feature> strongestOf(std::span<const Feature> features) {
  return features.first(std::min(features.size(), kMostFeatures));
}

}  // namespace

void PlaceIndex::add(size_t frame, std::span<const Feature> features) {
  for (const Feature& feature : strongestOf(features)) {
    heads_.resize(kTables << kKeyBits, kNone);
    Entry entry{feature.descriptor, {}, static_cast<uint32_t>(frame)};
    for (size_t table = 0; table < kTables; ++table)
      entry.next[table] =
          std::exchange(heads_[bucketOf(feature.descriptor, table)], entries_.size());
    entries_.push_back(entry);
  }
}

std::vector<size_t> PlaceIndex::lookalikesOf(std::span<const Feature> features) const {
  if (entries_.empty()) return {};
  std::map<size_t, double> votes;
  std::vector<uint32_t> alike;
  for (const Feature& feature : strongestOf(features)) {
    alike.clear();
    // The tables' lists are walked side by side, so that their cache misses overlap.
    std::array<uint32_t, kTables> at{};
    for (size_t table = 0; table < kTables; ++table)
      at[table] = heads_[bucketOf(feature.descriptor, table)];
    for (int step = 0; step < kMostEntries; ++step) {
      for (size_t table = 0; table < kTables; ++table) {
        if (at[table] == kNone) continue;
        const Entry& entry = entries_[at[table]];
        if (bitsOff(entry.descriptor, feature.descriptor) <= kMostBitsOff)
          alike.push_back(entry.frame);
        at[table] = entry.next[table];
        if (at[table] != kNone) prefetchLine(&entries_[at[table]]);
      }
    }
    std::ranges::sort(alike);
    alike.erase(std::ranges::unique(alike).begin(), alike.end());
    // A feature that many frames have says little.
    for (const uint32_t frame : alike)
      votes[frame] += 1 / std::sqrt(static_cast<double>(alike.size()));
  }
  std::vector<size_t> frames;
  for (const auto& [frame, count] : votes) {
    if (count >= kLeastVotes) frames.push_back(frame);
  }
  std::ranges::stable_sort(frames, std::greater(), [&](size_t frame) { return votes.at(frame); });
  return frames;
}

int unlikenessOf(const Outline& a, const Outline& b) {
  int sum = 0;
  // An image's depths are logarithms that wrap round.
  for (size_t i = 0; i < a.size(); ++i) sum += std::abs(static_cast<int8_t>(a[i] - b[i]));
  return sum;
}

ViewCentre::ViewCentre(const FrameSummary& frame, const Pose& world_from_sensor)
    : place_m_(world_from_sensor.translation_m), depth_m_(frame.depth_m) {
  if (frame.isScan()) return;
  place_m_ = world_from_sensor * frame.centre_m;
  facing_ = world_from_sensor.rotation * Double3{0, 0, 1};
}

}  // namespace tsdf
