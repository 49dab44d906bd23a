#pragma once

#include <array>
#include <string_view>

#include "base/message.h"
#include "rules/block.h"
#include "tsdf/settings.h"

namespace tsdf {

/// The formula that a weighting or a cloud method stands for may change between releases. These
/// count its revisions, so that sums of unlike formulas are never added.
struct RuleRevisions {
  int depth_rule = 1;
  int cloud_rule = 1;
  /// Revision 1 of the sensor rule had this parameter, so stored volumes may differ by it.
  double reference_depth_m = 1;
};
/// The revisions that this release fuses with.
RuleRevisions currentRules(const VolumeSettings& settings);
/// Whether scans close the gaps between their rays, which is revision 2 of the surface method.
inline bool closesGaps(const VolumeSettings& settings) {
  return settings.weighting == Weighting::kSensor && settings.cloud_method == CloudMethod::kSurface;
}

struct FrameKinds {
  bool images = true;
  bool scans = true;
};

struct Option;
/// Every setting that a user chooses for a volume. Help and checks follow from these rows.
std::vector<Option> settingRows(VolumeSettings& settings);
/// Those and the rules' revisions. The file's header and the summary follow from these rows.
std::vector<Option> storedRows(VolumeSettings& settings, RuleRevisions& rules);
/// The name and exact value of each stored setting that bears on these kinds of frame. Volumes
/// can be added if these agree, and the causes of a difference name those that do not.
std::vector<Setting> textsOf(VolumeSettings settings, RuleRevisions rules, FrameKinds kinds = {});

/// Fills in the default truncation. Throws InputError for a bad value.
VolumeSettings validated(VolumeSettings settings);

/// The voxels whose centres are in a box, from the anchor's first. Its sides may be infinite.
VoxelBox voxelsWithin(const Region& box, double voxel_size_m, BlockKey anchor);

/// The voxels that may be fused, from the anchor's first.
VoxelBox regionVoxels(const VolumeSettings& settings, BlockKey anchor);
/// Throws InputError, starting with `name`, if a side is NaN or ends before it starts.
void requireOrdered(const Region& box, const std::string& name);

/// True for every point if there is no region.
bool isInRegion(Double3 point_m, const VolumeSettings& settings);
/// "(1.2, -0.4, 3)"
std::string pointText(Double3 point_m);

// The words of the command line, in the order of the enumerators.
constexpr std::array<std::string_view, 3> namesOf(BackendKind) { return {"auto", "cpu", "cuda"}; }
constexpr std::array<std::string_view, 2> namesOf(Weighting) { return {"constant", "sensor"}; }
constexpr std::array<std::string_view, 2> namesOf(CloudMethod) { return {"surface", "ray"}; }

/// Throws InputError, starting with `where`, for an unknown word.
template <typename Enum>
Enum parseName(std::string_view word, const Message& where) {
  const auto names = namesOf(Enum{});
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == word) return static_cast<Enum>(i);
  }
  throw InputError(Message(where, ": '", word, "' is not known. Use one of: ",
                           join({names.begin(), names.end()}, ", "), "."));
}

}  // namespace tsdf
