#pragma once

#include <array>
#include <map>
#include <set>
#include <string>

#include "base/binary.h"
#include "volume/frames/scan_frame.h"
#include "volume/frames/settings.h"

namespace tsdf {

// NOLINTNEXTLINE(performance-enum-size): the volume file stores 32 bits.
enum class FrameKind : uint32_t { kUint16Depth, kFloatDepth, kScan };

/// All that decides what a frame adds to a volume. Equal records add equal samples.
struct FrameRecord {
  Hash content;
  Hash color;  ///< Zero without colour.
  FrameKind kind = FrameKind::kUint16Depth;
  uint32_t width = 0;  ///< For a scan, its points.
  uint32_t height = 0;
  uint32_t has_color = 0;
  std::array<double, 12> world_from_sensor{};  ///< 3x4, by rows.
  std::array<double, 4> intrinsics{};  ///< fx, fy, cx, cy. For a scan: its Viewing and view_m.
  double units_per_m = 0;
  double min_depth_m = 0;
  double max_depth_m = 0;
  double noise_m = 0;  ///< 0 for the default, and where the rule takes no noise.

  static FrameRecord of(const DepthFrame& frame);
  static FrameRecord of(const ScanFrame& scan);
  [[nodiscard]] Pose pose() const { return Pose::fromRows(world_from_sensor); }
  void setPose(const Pose& pose);
  /// Whether the pose says where the sensor was. That of some clouds does not.
  [[nodiscard]] bool hasPosition() const {
    return kind != FrameKind::kScan || intrinsics[0] == static_cast<double>(Viewing::kFromOrigin);
  }

  friend auto operator<=>(const FrameRecord&, const FrameRecord&) = default;
};
static_assert(sizeof(FrameRecord) == 208, "The volume file stores records as they are");

struct LedgerEntry {
  uint64_t times = 0;
  /// What people call the frame, if anything. It is no part of the frame's identity.
  std::string label{};

  /// Of several labels it keeps the least, so that the order of adding does not matter.
  void add(uint64_t more_times, std::string_view other_label);
  friend bool operator==(const LedgerEntry& a, const LedgerEntry& b) { return a.times == b.times; }
};

/// The frames in a volume, and how many times each was fused.
using Ledger = std::map<FrameRecord, LedgerEntry>;

/// Throws as `in` does, also for a record that holds NaN. Those of formats 1 to 3 have no noise.
FrameRecord readFrameRecord(ByteReader& in, bool has_noise = true);
/// Appends all entries, for a checkpoint or another process.
void writeLedger(const Ledger& ledger, ByteWriter& out);
/// Adds all such entries that are left in `in`.
void addLedger(ByteReader& in, Ledger& ledger);

/// This release, such as "0.2.0".
std::string programVersion();

/// The options that all of a volume's depth images were read with, so that resuming can take them
/// too.
struct ReadingFilters {
  bool drop_edges = false;
  /// Both are 0 unless confidence was a weight.
  double full_confidence = 0;
  double min_confidence = 0;

  friend bool operator==(const ReadingFilters&, const ReadingFilters&) = default;
};

/// What is known of a volume besides its blocks.
struct VolumeHeader {
  VolumeSettings settings;
  bool carved = false;
  Ledger ledger;
  ReadingFilters filters{};
  /// The releases that fused its frames.
  std::set<std::string> versions{programVersion()};
  /// Set once the volume has forgotten something, which makes it count as carved. The ledger then
  /// has one record for each kind of frame, with the count of all, and the latest sensor's pose.
  bool only_counts = false;
  /// Each revision counts only while the ledger has frames of its kind.
  RuleRevisions rules = currentRules(settings);

  /// The stored settings that bear on its frames.
  [[nodiscard]] std::vector<Setting> settingsInUse() const;
  /// Call this before a scan or an image changes the sums. Throws InputError if the volume has
  /// frames of that kind from a rule that this release does not compute.
  void useCurrentRule(bool for_scans);
  /// Whether its frames were fused by the sensor rules of this release.
  [[nodiscard]] bool isBySensor() const;
  void keepOnlyCounts();
  void addFrame(const FrameRecord& frame, std::string_view label);

  [[nodiscard]] uint64_t frameCount() const;
  [[nodiscard]] bool hasColor() const;
  [[nodiscard]] bool hasScans() const;
  [[nodiscard]] bool hasImages() const;
};

}  // namespace tsdf
