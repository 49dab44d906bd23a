#pragma once

#include "slam/slam_frame.h"

namespace tsdf {

/// Finds the frames that show the same place as another, by locality-sensitive hashing of their
/// features (Gionis et al. 1999). It needs no vocabulary.
class PlaceIndex {
 public:
  /// What it takes for each frame.
  static constexpr size_t kFrameBytes = size_t{20} << 10;

  void add(size_t frame, std::span<const Feature> features);
  /// The frames that have several features like these, the likeliest first. Any threads may ask.
  [[nodiscard]] std::vector<size_t> lookalikesOf(std::span<const Feature> features) const;

 private:
  static constexpr size_t kTables = 8;
  static constexpr uint32_t kNone = ~0U;

  struct Entry {
    Descriptor descriptor;
    /// In each table, the entry that was added before it to its bucket.
    std::array<uint32_t, kTables> next;
    uint32_t frame;
  };

  std::vector<Entry> entries_;
  /// The latest entry of each bucket of each table.
  std::vector<uint32_t> heads_;
};

/// How unlike two frames are, whatever their poses. It only ranks them.
int unlikenessOf(const Outline& a, const Outline& b);

/// How far apart two views are, in typical depths. Beyond about 1 they share little.
class ViewCentre {
 public:
  ViewCentre(const FrameSummary& frame, const Pose& world_from_sensor);
  [[nodiscard]] double distanceTo(const ViewCentre& other) const {
    const Double3 apart = (place_m_ - other.place_m_) * (2 / (depth_m_ + other.depth_m_));
    const Double3 turned = facing_ - other.facing_;
    return std::sqrt(dot(apart, apart) + 0.25 * dot(turned, turned));
  }

 private:
  /// For an image, the middle of what it shows and its axis. A scanner looks all round.
  Double3 place_m_;
  Double3 facing_{};
  double depth_m_;
};

}  // namespace tsdf
