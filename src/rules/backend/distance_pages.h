#pragma once

#include <span>

#include "base/interface.h"
#include "base/memory_budget.h"
#include "rules/live/clearance.h"

namespace tsdf {

/// A pool of pages in a back end's memory, beside its blocks. The caller decides which page has
/// which slot. The back end must be finished.
class DistancePages : public Interface {
 public:
  /// Grows the pool, and keeps its content. Throws ResourceError unless `work_bytes` fit too.
  virtual void grow(size_t slots, size_t work_bytes, const MemoryBudget& memory) = 0;
  [[nodiscard]] virtual size_t hostBytes() const { return 0; }

  /// Makes some of a window's pages from the blocks.
  virtual void measure(const FieldRule& rule, const DistanceWindow& window,
                       std::span<const PageSlot> wanted) = 0;
  /// Says which pages there are, in order.
  virtual void list(std::span<const PageSlot> pages) = 0;

  /// These fill in the field's arrays, and return when all work is done.
  virtual void sample(ClearanceField field, const ClearanceBatch& batch, bool on_device) = 0;
  [[nodiscard]] virtual ClearanceView view(ClearanceField /*field*/) { return {}; }

  /// The box around the cells of points in the back end's own memory.
  [[nodiscard]] virtual VoxelBox cellsAround(const SampleGrid& /*grid*/,
                                             const PointBatch& /*batch*/) {
    return kAllVoxels;
  }
};

}  // namespace tsdf
