#pragma once

// A map's cells and its frame. Lengths here are in voxels, which are as wide as cells.

#include <array>

#include "analysis/occupancy/coded_volume.h"

namespace tsdf {

struct CellPlace {
  int x = 0;
  int y = 0;

  CellPlace operator-() const { return {-x, -y}; }
};

/// The steps to the four neighbours of a cell. Opposite ones follow each other.
constexpr std::array<CellPlace, 4> kCellSteps{{{1, 0}, {-1, 0}, {0, 1}, {0, -1}}};

/// Numbers the cells that a volume covers, in square tiles, so that a sparse map takes little
/// memory. Points are in the map's axes, from a corner of the cell beneath the volume's anchor.
class CellGrid {
 public:
  static constexpr uint32_t kNone = KeyIndex::kAbsent;

  /// `up` has unit length.
  CellGrid(const CodedVolume& volume, Double3 up, double voxel_size_m);

  [[nodiscard]] const Mat3<double>& mapFromWorld() const { return map_from_world_; }
  [[nodiscard]] double cellSizeM() const { return cell_size_m_; }
  [[nodiscard]] int cellsIn(double length_m) const {
    return static_cast<int>(std::round(length_m / cell_size_m_));
  }
  /// Where the points count from, in whole cells from the map's origin.
  [[nodiscard]] Double3 corner() const { return corner_; }
  /// `voxel` counts from the volume's anchor.
  [[nodiscard]] Double3 centreOf(Int3 voxel) const {
    return map_from_world_ * voxel.as<double>() + first_centre_;
  }
  [[nodiscard]] Double3 pointOf(Double3 in_world_m) const {
    return map_from_world_ * (in_world_m / cell_size_m_) - corner_;
  }

  [[nodiscard]] size_t size() const { return tiles_.size() * kTileCells; }
  /// These return kNone outside the grid.
  [[nodiscard]] uint32_t at(CellPlace place) const {
    const uint32_t tile = index_.find(packKey({place.x >> kTileBits, place.y >> kTileBits, 0}));
    return tile == kNone ? kNone : tile * kTileCells + inTile(place);
  }
  [[nodiscard]] uint32_t beneath(Double3 point) const {
    // A sensor may be anywhere.
    if (!(std::max(std::fabs(point.x), std::fabs(point.y)) < kBeyondAllVoxels - kTileSide))
      return kNone;
    return at({floorOf(point.x), floorOf(point.y)});
  }
  [[nodiscard]] uint32_t beside(uint32_t cell, CellPlace step) const {
    const CellPlace from = placeOf(cell);
    const CellPlace to{from.x + step.x, from.y + step.y};
    const bool stays = ((from.x ^ to.x) | (from.y ^ to.y)) >> kTileBits == 0;
    return stays ? cell / kTileCells * kTileCells + inTile(to) : at(to);
  }
  /// Calls `visit(cell)` for the square of cells that reaches so far from the one beneath a point.
  template <typename Visit>
  void forEachAround(Double3 point, double reach_m, const Visit& visit) const {
    const int reach = cellsIn(reach_m);
    for (int y = -reach; y <= reach; ++y) {
      for (int x = -reach; x <= reach; ++x) {
        const uint32_t cell = beneath(point + Int3{x, y, 0}.as<double>());
        if (cell != kNone) visit(cell);
      }
    }
  }
  [[nodiscard]] CellPlace placeOf(uint32_t cell) const {
    const CellPlace first = tiles_[cell / kTileCells];
    return {first.x + static_cast<int>(cell % kTileSide),
            first.y + static_cast<int>(cell % kTileCells / kTileSide)};
  }
  [[nodiscard]] Double3 centreOfCell(uint32_t cell, double height) const {
    return {placeOf(cell).x + 0.5, placeOf(cell).y + 0.5, height};
  }

 private:
  static constexpr int kTileBits = 4;
  static constexpr int kTileSide = 1 << kTileBits;
  static constexpr uint32_t kTileCells = kTileSide * kTileSide;

  static uint32_t inTile(CellPlace place) {
    return (place.x & (kTileSide - 1)) | (place.y & (kTileSide - 1)) << kTileBits;
  }
  /// Baseline x86-64 has no instruction for std::floor.
  static int floorOf(double value) {
    const auto truncated = static_cast<int>(value);
    return truncated - int{value < truncated};
  }

  Mat3<double> map_from_world_;
  double cell_size_m_;
  Double3 corner_{};
  Double3 first_centre_{};
  KeyIndex index_;
  /// The first cell of each tile.
  std::vector<CellPlace> tiles_;
};

}  // namespace tsdf
