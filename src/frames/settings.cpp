#include "frames/settings.h"

#include <algorithm>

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
  if (!(settings.reference_depth_m >= 1e-9 && settings.reference_depth_m <= 1e9)) {
    throw InputError(Message("{reference-depth} is ", settings.reference_depth_m,
                             ". Give a positive length in metres, such as 1."));
  }
  if (settings.weighting != Weighting::kSensor) settings.reference_depth_m = 1;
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

std::string regionText(const std::optional<Region>& region) {
  if (!region) return "none";
  std::vector<std::string> numbers;
  for (const auto& corner_m : {region->min_m, region->max_m}) {
    // Adding zero turns -0 into 0, so that equal regions have equal texts.
    for (const double m : corner_m) numbers.push_back(exactText(m + 0.0));
  }
  return join(numbers, ",");
}

}  // namespace tsdf
