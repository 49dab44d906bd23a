#include "analysis/causes.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "volume/frames/pose.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

/// More frames than this with one change are counted, and not all named.
constexpr size_t kMostNamed = 3;

using Listed = const Ledger::value_type*;

struct FramePair {
  Listed a;
  Listed b;

  [[nodiscard]] std::string text() const {
    const Listed named = a->second.label.empty() && !b->second.label.empty() ? b : a;
    return frameText(named->first, named->second);
  }
};

/// The frames of two ledgers, set side by side.
struct Matching {
  std::vector<FramePair> pairs;
  std::vector<Listed> only_in_a;
  std::vector<Listed> only_in_b;

  /// Pairs those that are left and have equal keys. A frame whose key is nothing stays alone.
  template <typename KeyOf>
  void pairBy(const KeyOf& key_of) {
    std::multimap<typename std::invoke_result_t<KeyOf, Listed>::value_type, Listed> waiting;
    for (const Listed frame : only_in_b) {
      if (const auto key = key_of(frame)) waiting.emplace(*key, frame);
    }
    std::set<Listed> paired;
    for (const Listed frame : only_in_a) {
      const auto key = key_of(frame);
      const auto partner = key ? waiting.find(*key) : waiting.end();
      if (partner == waiting.end()) continue;
      pairs.push_back({frame, partner->second});
      paired.insert({frame, partner->second});
      waiting.erase(partner);
    }
    for (auto* side : {&only_in_a, &only_in_b})
      std::erase_if(*side, [&](Listed frame) { return paired.contains(frame); });
  }
};

/// The surest signs of being one frame come first.
Matching matchFrames(const Ledger& a, const Ledger& b) {
  Matching matching;
  for (const auto& frame : a) matching.only_in_a.push_back(&frame);
  for (const auto& frame : b) matching.only_in_b.push_back(&frame);
  matching.pairBy([](Listed frame) { return std::optional(frame->first); });
  matching.pairBy([](Listed frame) {
    return std::optional(std::pair(frame->first.content, frame->second.label));
  });
  matching.pairBy([](Listed frame) {
    return std::optional(std::pair(frame->first.world_from_sensor, frame->second.label));
  });
  matching.pairBy([](Listed frame) { return std::optional(frame->first.content); });
  matching.pairBy([](Listed frame) {
    return frame->second.label.empty() ? std::nullopt : std::optional(frame->second.label);
  });
  matching.pairBy([](Listed frame) { return std::optional(frame->first.world_from_sensor); });
  std::ranges::sort(matching.pairs, {}, &FramePair::text);
  return matching;
}

std::string changeText(const std::string& name, const std::string& from, const std::string& to) {
  return concat(name, " ", from, " → ", to);
}

/// All changes but that of the pose. Of a cause and its effect, only the cause is given.
std::vector<std::string> changesOf(const FramePair& pair, bool filters_differ) {
  const FrameRecord& a = pair.a->first;
  const FrameRecord& b = pair.b->first;
  const bool is_scan = a.kind == FrameKind::kScan;
  std::vector<std::string> changes;
  const auto check = [&](const char* name, double from, double to) {
    if (from != to) changes.push_back(changeText(name, exactText(from), exactText(to)));
  };
  check("min-depth", a.min_depth_m, b.min_depth_m);
  check("max-depth", a.max_depth_m, b.max_depth_m);
  // A scan's hash is that of its points within range.
  const bool is_data_explained = is_scan ? !changes.empty() : filters_differ;
  check("depth-scale", a.units_per_m, b.units_per_m);
  if (!filters_differ) check("noise", a.noise_m, b.noise_m);
  for (size_t i = 0; i < 4 && !is_scan; ++i)
    check(std::array{"fx", "fy", "cx", "cy"}[i], a.intrinsics[i], b.intrinsics[i]);
  if (is_scan && a.intrinsics != b.intrinsics) changes.emplace_back("seen from elsewhere");
  if (!is_scan && (a.width != b.width || a.height != b.height)) {
    changes.push_back(
        changeText("size", concat(a.width, "x", a.height), concat(b.width, "x", b.height)));
  } else if ((a.content != b.content || a.kind != b.kind) && !is_data_explained) {
    changes.emplace_back(is_scan ? "other points" : "other depth readings");
  }
  if (a.has_color != b.has_color)
    changes.emplace_back(b.has_color != 0 ? "colour added" : "colour dropped");
  // Colours are brought to the depth image, and so change with it.
  if (a.color != b.color && changes.empty() && a.content == b.content)
    changes.emplace_back("other colours");
  if (pair.a->second != pair.b->second)
    changes.push_back(
        changeText("times fused", toText(pair.a->second.times), toText(pair.b->second.times)));
  return changes;
}

struct Motion {
  double shift_m = 0;
  double turn_deg = 0;

  static Motion between(const Pose& a, const Pose& b) {
    const auto rows = [](const Pose& pose) {
      return std::tie(pose.rotation.x, pose.rotation.y, pose.rotation.z);
    };
    const auto [w, xyz] = quaternionOf(a.inverse().rotation * b.rotation);
    const double turn_deg = 2 * std::atan2(length(xyz), std::fabs(w)) * 180 / std::numbers::pi;
    return {length(a.translation_m - b.translation_m), rows(a) == rows(b) ? 0 : turn_deg};
  }

  [[nodiscard]] std::string text(const char* bound) const {
    // Three digits are enough to recognise a change by.
    const auto rounded = [](double value) {
      const double unit = std::pow(10.0, std::floor(std::log10(value)) - 2);
      return toText(std::round(value / unit) * unit);
    };
    std::vector<std::string> parts;
    if (shift_m > 0)
      parts.push_back(
          concat("moved ", bound,
                 shift_m < 1 ? rounded(1000 * shift_m) + " mm" : rounded(shift_m) + " m"));
    if (turn_deg > 0) parts.push_back(concat("turned ", bound, rounded(turn_deg), "°"));
    return parts.empty() ? "changed in the last digits" : join(parts, " and ");
  }
};

std::string someOf(const std::vector<std::string>& names) {
  if (names.size() <= kMostNamed) return join(names, ", ");
  return concat(join({names.begin(), names.begin() + kMostNamed}, ", "), " and ",
                groupedText(names.size() - kMostNamed), " more");
}

/// Says in which of `total` frames something holds.
std::string inFrames(const std::string& change, const std::vector<std::string>& names,
                     size_t total) {
  if (names.size() == total && total > 1) return change + " in all frames";
  if (names.size() <= kMostNamed) return concat(someOf(names), ": ", change);
  return concat(change, " in ", countText(names.size(), "frame"), ": ", someOf(names));
}

void addMotions(const std::vector<FramePair>& pairs, std::vector<std::string>& causes) {
  std::vector<std::pair<std::string, Motion>> moved;
  for (const FramePair& pair : pairs) {
    if (pair.a->first.world_from_sensor != pair.b->first.world_from_sensor)
      moved.emplace_back(pair.text(), Motion::between(pair.a->first.pose(), pair.b->first.pose()));
  }
  if (moved.size() <= kMostNamed) {
    for (const auto& [name, motion] : moved)
      causes.push_back(concat(name, ": pose ", motion.text("")));
    return;
  }
  std::ranges::stable_sort(moved, std::greater(),
                           [](const auto& each) { return each.second.shift_m; });
  std::vector<std::string> names;
  Motion most;
  for (const auto& [name, motion] : moved) {
    names.push_back(name);
    most = {std::max(most.shift_m, motion.shift_m), std::max(most.turn_deg, motion.turn_deg)};
  }
  causes.push_back(inFrames("poses " + most.text("up to "), names, pairs.size()));
}

/// Returns the count of frames that are equal.
size_t addChanges(const std::vector<FramePair>& pairs, bool filters_differ,
                  std::vector<std::string>& causes) {
  std::map<std::string, std::vector<std::string>> frames_by_change;
  size_t equal = 0;
  for (const FramePair& pair : pairs) {
    equal += *pair.a == *pair.b ? 1 : 0;
    for (const std::string& change : changesOf(pair, filters_differ))
      frames_by_change[change].push_back(pair.text());
  }
  // Where each frame has a camera of its own, there may be as many changes as frames.
  constexpr size_t kMostChanges = 12;
  std::vector<std::pair<std::string, std::vector<std::string>>> changes(frames_by_change.begin(),
                                                                        frames_by_change.end());
  std::ranges::stable_sort(changes, std::greater(),
                           [](const auto& each) { return each.second.size(); });
  for (const auto& [change, names] :
       std::span(changes).first(std::min(changes.size(), kMostChanges)))
    causes.push_back(inFrames(change, names, pairs.size()));
  if (changes.size() > kMostChanges)
    causes.push_back(concat("and ", countText(changes.size() - kMostChanges, "more change")));
  addMotions(pairs, causes);
  return equal;
}

void addUnmatched(const std::vector<Listed>& frames, const std::string& side,
                  std::vector<std::string>& causes) {
  if (frames.empty()) return;
  std::vector<std::string> names;
  names.reserve(frames.size());
  for (const Listed frame : frames) names.push_back(frameText(frame->first, frame->second));
  std::ranges::sort(names);
  causes.push_back(concat(someOf(names), " only in ", side));
}

constexpr const char* kCountedFrames = "counted-frames";

bool hasForgotten(const Provenance& provenance) {
  const auto counted = provenance.settings.find(kCountedFrames);
  return counted != provenance.settings.end() && counted->second != "none";
}

}  // namespace

Provenance Provenance::of(const VolumeHeader& header) {
  const ReadingFilters& filters = header.filters;
  Provenance provenance{
      {{"carve", header.carved && !header.only_counts ? "on" : "off"},
       {kCountedFrames, header.only_counts ? toText(header.frameCount()) : "none"},
       {"drop-edges", filters.drop_edges ? "on" : "off"},
       {"full-confidence",
        filters.full_confidence > 0 ? exactText(filters.full_confidence) : "none"}},
      header.only_counts ? Ledger() : header.ledger,
      join({header.versions.begin(), header.versions.end()}, " and ")};
  for (const auto& [name, text] : header.settingsInUse()) provenance.settings[name] = text;
  return provenance;
}

std::string frameText(const FrameRecord& record, const LedgerEntry& entry) {
  return entry.label.empty() ? "the frame at " + pointText(record.pose().translation_m)
                             : entry.label;
}

std::vector<std::string> causesOfDifference(const Provenance& a, const Provenance& b,
                                            bool contents_differ, const SideNames& sides) {
  std::vector<std::string> causes;
  bool filters_differ = false;
  const bool weightings_differ = a.settings.contains("weighting") &&
                                 b.settings.contains("weighting") &&
                                 a.settings.at("weighting") != b.settings.at("weighting");
  for (const auto& [name, value] : a.settings) {
    const auto other = b.settings.find(name);
    if (other == b.settings.end() || other->second == value) continue;
    // A rule's revision follows from the weighting.
    if (name.ends_with("-rule") && weightings_differ) continue;
    std::string& cause = causes.emplace_back(changeText(name, value, other->second));
    if (name == "weighting")
      cause +=
          " (sensor is the default from 0.3.0 on: renew the reference, or state its weighting)";
    filters_differ |= name == "drop-edges" || name == "full-confidence" || name == "weighting" ||
                      name == "depth-rule";
  }
  if (hasForgotten(a) || hasForgotten(b)) {
    if (contents_differ)
      causes.emplace_back("a volume that has forgotten does not list its frames");
    return causes;
  }
  const Matching matching = matchFrames(a.ledger, b.ledger);
  const size_t equal = addChanges(matching.pairs, filters_differ, causes);
  addUnmatched(matching.only_in_a, sides.a, causes);
  addUnmatched(matching.only_in_b, sides.b, causes);

  const std::string versions = a.version == b.version ? "both say version " + a.version
                                                      : changeText("version", a.version, b.version);
  if (causes.empty() && contents_differ)
    return {"same inputs and settings, so the program differs: " + versions};
  if (causes.empty()) return {};
  if (equal > 0) causes.insert(causes.begin(), countText(equal, "frame") + " equal");
  if (a.version != b.version) causes.push_back(versions);
  return causes;
}

}  // namespace tsdf
