#include "volume/frames/ledger.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tsdf {
namespace {

/// Makes `frame` the record of its kind. All records take its pose, which says where the blocks
/// are.
void countFrames(FrameRecord frame, uint64_t times, Ledger& counts) {
  frame.content = frame.color = {};
  for (const auto& [other, entry] : std::exchange(counts, {})) {
    FrameRecord record =
        other.kind == frame.kind && other.has_color == frame.has_color ? frame : other;
    record.world_from_sensor = frame.world_from_sensor;
    counts[record].times += entry.times;
  }
  counts[frame].times += times;
}

}  // namespace

FrameRecord FrameRecord::of(const DepthFrame& frame) {
  FrameRecord record;
  const Hash with_confidence[] = {frame.depth_hash, frame.confidence_hash};
  record.content = frame.confidence != nullptr ? hashBytes(with_confidence, sizeof with_confidence)
                                               : frame.depth_hash;
  record.color = frame.color_hash;
  record.kind = frame.type == DepthType::kUint16 ? FrameKind::kUint16Depth : FrameKind::kFloatDepth;
  record.width = frame.width;
  record.height = frame.height;
  record.has_color = frame.colors != nullptr ? 1 : 0;
  record.setPose(frame.world_from_camera);
  const auto& [fx, fy, cx, cy] = frame.intrinsics;
  record.intrinsics = {fx, fy, cx, cy};
  record.units_per_m = frame.units_per_m;
  record.min_depth_m = frame.range.min_m;
  record.max_depth_m = frame.range.max_m;
  record.noise_m = frame.noise_m;
  return record;
}

FrameRecord FrameRecord::of(const ScanFrame& scan) {
  FrameRecord record;
  record.content = scan.content_hash;
  record.color = scan.color_hash;
  record.kind = FrameKind::kScan;
  record.width = static_cast<uint32_t>(scan.count);
  record.height = 1;
  record.has_color = scan.colors != nullptr ? 1 : 0;
  record.setPose(scan.world_from_sensor);
  record.intrinsics = {static_cast<double>(scan.viewing), scan.view_m.x, scan.view_m.y,
                       scan.view_m.z};
  record.units_per_m = 1;
  record.min_depth_m = scan.range.min_m;
  record.max_depth_m = scan.range.max_m;
  return record;
}

void FrameRecord::setPose(const Pose& pose) {
  const auto& [x, y, z] = pose.rotation;
  const Double3& t = pose.translation_m;
  world_from_sensor = {x.x, x.y, x.z, t.x, y.x, y.y, y.z, t.y, z.x, z.y, z.z, t.z};
}

void LedgerEntry::add(uint64_t more_times, std::string_view other_label) {
  times += more_times;
  if (!other_label.empty() && (label.empty() || other_label < label)) label = other_label;
}

FrameRecord readFrameRecord(ByteReader& in, bool has_noise) {
  using Start = std::array<std::byte, offsetof(FrameRecord, noise_m)>;
  struct Stored {
    Start start;
    double noise_m;
  };
  const auto record =
      std::bit_cast<FrameRecord>(Stored{in.get<Start>(), has_noise ? in.get<double>() : 0});
  // A NaN would leave the records with no order.
  if (!std::is_eq(record <=> FrameRecord(record))) in.fail();
  return record;
}

void writeLedger(const Ledger& ledger, ByteWriter& out) {
  for (const auto& [record, entry] : ledger) {
    out.put(record, entry.times);
    out.putText(entry.label);
  }
}

void addLedger(ByteReader& in, Ledger& ledger) {
  while (in.left() > 0) {
    LedgerEntry& entry = ledger[readFrameRecord(in)];
    const auto times = in.get<uint64_t>();
    entry.add(times, in.getText());
  }
}

std::string programVersion() { return TSDF_VERSION; }

std::vector<Setting> VolumeHeader::settingsInUse() const {
  return textsOf(settings, rules, {hasImages(), hasScans()});
}

void VolumeHeader::useCurrentRule(bool for_scans) {
  const auto rule = for_scans ? &RuleRevisions::cloud_rule : &RuleRevisions::depth_rule;
  const int current = currentRules(settings).*rule;
  if (rules.*rule != current && (for_scans ? hasScans() : hasImages())) {
    throw InputError(concat("the volume's ", for_scans ? "cloud" : "depth", " rule is ",
                            rules.*rule, ", but this release fuses with ", current,
                            ", so it cannot add or remove frames exactly. Fuse all of them again, "
                            "or use tsdf_fuse ",
                            join({versions.begin(), versions.end()}, " or "), "."));
  }
  rules.*rule = current;
  if (!for_scans) rules.reference_depth_m = RuleRevisions().reference_depth_m;
}

bool VolumeHeader::isBySensor() const {
  const RuleRevisions current = currentRules(settings);
  return settings.weighting == Weighting::kSensor &&
         (rules.depth_rule == current.depth_rule || !hasImages()) &&
         (rules.cloud_rule == current.cloud_rule || !hasScans());
}

void VolumeHeader::keepOnlyCounts() {
  carved = only_counts = true;
  for (const auto& [record, entry] : std::exchange(ledger, {}))
    countFrames(record, entry.times, ledger);
}

void VolumeHeader::addFrame(const FrameRecord& frame, std::string_view label) {
  only_counts ? countFrames(frame, 1, ledger) : ledger[frame].add(1, label);
}

uint64_t VolumeHeader::frameCount() const {
  uint64_t count = 0;
  for (const auto& [record, entry] : ledger) count += entry.times;
  return count;
}

bool VolumeHeader::hasScans() const {
  return std::ranges::any_of(
      ledger, [](const auto& entry) { return entry.first.kind == FrameKind::kScan; });
}

bool VolumeHeader::hasImages() const {
  return std::ranges::any_of(
      ledger, [](const auto& entry) { return entry.first.kind != FrameKind::kScan; });
}

bool VolumeHeader::hasColor() const {
  return std::ranges::any_of(ledger, [](const auto& entry) { return entry.first.has_color != 0; });
}

}  // namespace tsdf
