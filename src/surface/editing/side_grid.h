#pragma once

#include <vector>

#include "rules/block.h"

namespace tsdf {

/// A dense grid that says which side of a surface each cell is on: positive outside, up to 1, and
/// negative inside. What is known spreads to the other cells by diffusion (Davis et al. 2002).
class SideGrid {
 public:
  enum class State : uint8_t {
    kUnknown,
    kKnown,
    kMeasured,  ///< Known, and next to the measured surface.
    kBarrier,   ///< Nothing spreads from it, or through it.
  };
  static constexpr size_t kBytesPerCell = sizeof(float) + sizeof(State);

  explicit SideGrid(Int3 cells)
      : size(cells), values(size_t{1} * cells.x * cells.y * cells.z), states(values.size()) {}

  [[nodiscard]] size_t indexOf(Int3 cell) const {
    return (size_t{1} * cell.z * size.y + cell.y) * size.x + cell.x;
  }
  [[nodiscard]] VoxelBox all() const { return {{}, size - Int3{1, 1, 1}}; }

  /// Gives each unknown cell about the mean of its neighbours. `band` is the count of known cells
  /// on each side of the surface.
  void fillUnknown(int band);
  /// A place outside the grid gets the value of the nearest cell.
  [[nodiscard]] float interpolated(Float3 place) const;

  Int3 size;
  std::vector<float> values;
  std::vector<State> states;

 private:
  [[nodiscard]] SideGrid coarsened(int factor) const;
  void relax(int sweeps, float overshoot);
  void relaxCell(Int3 cell, float overshoot);
};

/// Calls `visit` for each cell of the box, with x running fastest.
template <typename Visit>
void forEachCell(const VoxelBox& box, const Visit& visit) {
  for (int z = box.first.z; z <= box.last.z; ++z) {
    for (int y = box.first.y; y <= box.last.y; ++y) {
      for (int x = box.first.x; x <= box.last.x; ++x) visit(Int3{x, y, z});
    }
  }
}

}  // namespace tsdf
