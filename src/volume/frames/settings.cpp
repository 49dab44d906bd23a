#include "volume/frames/settings.h"

#include <algorithm>

#include "base/option_rows.h"

namespace tsdf {
namespace {

double firstVoxelFrom(double min_m, double voxel_m) { return std::ceil(min_m / voxel_m - 0.5); }
double lastVoxelUpTo(double max_m, double voxel_m) { return std::floor(max_m / voxel_m - 0.5); }

void requireVoxelsIn(const Region& region, double voxel_m) {
  for (int axis = 0; axis < 3; ++axis) {
    const double voxels = lastVoxelUpTo(region.max_m[axis], voxel_m) -
                          firstVoxelFrom(region.min_m[axis], voxel_m) + 1;
    if (voxels >= 2 && std::isfinite(voxels)) continue;
    throw InputError(Message("{region} goes from ", region.min_m[axis], " to ", region.max_m[axis],
                             " m in ", std::string(1, "xyz"[axis]),
                             ", which does not hold two voxels of ", voxel_m,
                             " m. Give the least x, y and z, then the greatest, all finite."));
  }
}

}  // namespace

RuleRevisions currentRules(const VolumeSettings& settings) {
  // Raise a number with any change to the sums that its formula gives. The order is the enum's.
  constexpr std::array kOfWeighting{1, 2};
  return {kOfWeighting.at(static_cast<size_t>(settings.weighting)), closesGaps(settings) ? 2 : 1};
}

std::vector<Option> settingRows(VolumeSettings& settings) {
  return {row("voxel", TSDF_FIELD(settings.voxel_size_m), "M", kPositive,
              "voxel size in metres (default: by layout; 0.01 for a room)"),
          row("truncation", TSDF_FIELD(settings.truncation_m), "M", kPositive,
              "the TSDF's truncation distance in metres, from 1 to 64 voxels (default: 4 voxels)"),
          row("weighting", TSDF_FIELD(settings.weighting), "constant|sensor",
              "constant is the textbook rule, and sensor allows for noise, viewing angle and depth "
              "edges"),
          row("cloud-method", TSDF_FIELD(settings.cloud_method), "surface|ray",
              "measure distances to each point's plane, or along its ray"),
          row("region", TSDF_FIELD(settings.region), kBoxValue, "fuse only this box, in metres"),
          row("free-space", TSDF_FIELD(settings.free_space),
              "also store the empty space that frames saw through, for planning")};
}

std::vector<Option> storedRows(VolumeSettings& settings, RuleRevisions& rules) {
  constexpr Range kRevision{1, INT32_MAX};
  std::vector<Option> rows = settingRows(settings);
  rows.push_back(row("depth-rule", TSDF_FIELD(rules.depth_rule), "N", kRevision, ""));
  rows.push_back(row("cloud-rule", TSDF_FIELD(rules.cloud_rule), "N", kRevision, ""));
  rows.push_back(row("reference-depth", TSDF_FIELD(rules.reference_depth_m), "M", kPositive, ""));
  return rows;
}

std::vector<Setting> textsOf(VolumeSettings settings, RuleRevisions rules, FrameKinds kinds) {
  std::vector<Setting> texts;
  for (const Option& option : storedRows(settings, rules)) {
    if (option.name.find("depth") != std::string::npos && !kinds.images) continue;
    if (option.name.starts_with("cloud-") && !kinds.scans) continue;
    texts.push_back({std::string(option.name), textOf(option)});
  }
  return texts;
}

VolumeSettings validated(VolumeSettings settings) {
  if (!(settings.voxel_size_m >= 1e-9 && settings.voxel_size_m <= 1e9)) {
    throw InputError(concat("the voxel size is ", settings.voxel_size_m,
                            ". Give a positive length in metres, such as 0.01."));
  }
  if (settings.truncation_m == 0) settings.truncation_m = 4 * settings.voxel_size_m;
  const double voxels = settings.truncation_m / settings.voxel_size_m;
  if (!(voxels >= 1 && voxels <= 64)) {
    throw InputError(concat("the truncation is ", settings.truncation_m, " m, which is ", voxels,
                            " voxels; it must be from 1 to 64. Give it in metres, such as ",
                            4 * settings.voxel_size_m, "."));
  }
  if (settings.region) requireVoxelsIn(*settings.region, settings.voxel_size_m);
  return settings;
}

VoxelBox regionVoxels(const VolumeSettings& settings, BlockKey anchor) {
  return settings.region ? voxelsWithin(*settings.region, settings.voxel_size_m, anchor)
                         : kAllVoxels;
}

VoxelBox voxelsWithin(const Region& box, double voxel_size_m, BlockKey anchor) {
  const auto corner = [&](const std::array<double, 3>& corner_m, const auto& voxel_at) {
    const auto along = [&](int axis) {
      const double voxel =
          voxel_at(corner_m[axis], voxel_size_m) - anchor[axis] * double{kBlockSide};
      return static_cast<int32_t>(std::clamp<double>(voxel, -kBeyondAllVoxels, kBeyondAllVoxels));
    };
    return Int3{along(0), along(1), along(2)};
  };
  return {corner(box.min_m, firstVoxelFrom), corner(box.max_m, lastVoxelUpTo)};
}

void requireOrdered(const Region& box, const std::string& name) {
  for (int axis = 0; axis < 3; ++axis) {
    if (box.min_m[axis] <= box.max_m[axis]) continue;
    throw InputError(concat(name, ": it goes from ", box.min_m[axis], " to ", box.max_m[axis],
                            " m in ", std::string(1, "xyz"[axis]),
                            ". Give the least x, y and z, then the greatest."));
  }
}

bool isInRegion(Double3 point_m, const VolumeSettings& settings) {
  for (int axis = 0; axis < 3 && settings.region; ++axis) {
    if (point_m[axis] < settings.region->min_m[axis] ||
        point_m[axis] > settings.region->max_m[axis])
      return false;
  }
  return true;
}

std::string pointText(Double3 point_m) {
  // Four fixed decimals keep a tenth of a millimetre, even in UTM coordinates.
  const auto text = [](double m) {
    std::string digits = fixedText(m, 4);
    digits.erase(digits.find_last_not_of('0') + 1);
    if (digits.ends_with('.')) digits.pop_back();
    return digits;
  };
  return concat("(", text(point_m.x), ", ", text(point_m.y), ", ", text(point_m.z), ")");
}

}  // namespace tsdf
