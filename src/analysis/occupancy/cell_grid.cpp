#include "analysis/occupancy/cell_grid.h"

#include "volume/raycast/upright.h"

namespace tsdf {

CellGrid::CellGrid(const CodedVolume& volume, Double3 up, double voxel_size_m)
    : map_from_world_(rotationBetween(up, {0, 0, 1})), cell_size_m_(voxel_size_m) {
  const Double3 anchor = map_from_world_ * volume.anchorVoxel();
  corner_ = floorEach(anchor);
  first_centre_ = anchor - corner_ + map_from_world_ * Double3{0.5, 0.5, 0.5};

  const Double3 reach =
      Double3{sumOfMagnitudes(map_from_world_.x), sumOfMagnitudes(map_from_world_.y), 0} *
      (kBlockSide / 2.0 - 0.25);
  const Double3 to_middle = map_from_world_ * Double3{3.5, 3.5, 3.5};
  for (size_t number = 0; number < volume.size(); ++number) {
    const Double3 middle = centreOf(volume.firstVoxelOf(number)) + to_middle;
    const Int3 first = floorEach((middle - reach) / double{kTileSide}).as<int32_t>();
    const Int3 last = floorEach((middle + reach) / double{kTileSide}).as<int32_t>();
    for (int y = first.y; y <= last.y; ++y) {
      for (int x = first.x; x <= last.x; ++x) {
        if (index_.insert(packKey({x, y, 0})) == tiles_.size())
          tiles_.push_back({x * kTileSide, y * kTileSide});
      }
    }
  }
}

}  // namespace tsdf
