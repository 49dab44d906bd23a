#pragma once

#include <map>
#include <vector>

#include "rules/backend/distance_pages.h"
#include "volume/map/block_follower.h"

namespace tsdf {

/// Only a volume with free space holds anything. Throws as leastWeightFor() does.
HoldRule holdRule(const VolumeHeader& header, double min_weight);

/// The pages of a distance field that have been asked for. A change drops the pages within reach of
/// it, and they are made again when they are next needed. The volume must not have spilled.
class DistanceField {
 public:
  DistanceField(const FieldRule& rule, const SparseVolume& volume, const MemoryBudget& memory)
      : rule_(rule),
        volume_(volume),
        memory_(memory),
        pages_(volume.backend().makeDistancePages()) {}

  [[nodiscard]] const FieldRule& rule() const { return rule_; }
  [[nodiscard]] DistancePages& pages() const { return *pages_; }

  /// These bring the field up to date in a box of cells, and at points in host memory.
  void updateWithin(const VoxelBox& cells);
  void updateAt(const SampleGrid& grid, const PointBatch& points);

  /// What making pages takes besides them.
  static size_t mostWorkBytes(const MemoryBudget& memory);

 private:
  /// Positions of pages. A page is also a cube of a BlockSet.
  using Pages = std::vector<Int3>;

  void dropOutdated();
  /// Adds the pages in a box that may be within reach of the `held` ones.
  void listNear(VoxelBox pages, const Pages& held, Pages& near) const;
  void update(const Pages& needed);
  /// Takes slots for that many more pages, if need be from those that are not `needed`.
  void makeRoom(size_t pages, const Pages& needed);
  void measure(Pages wanted, const Pages& held);

  [[nodiscard]] Pages heldPages() const;
  [[nodiscard]] int reachInPages() const { return (rule_.reach + 1 + kPageSide) / kPageSide; }
  [[nodiscard]] DistanceWindow windowFor(const Pages& wanted, const Pages& held) const;

  FieldRule rule_;
  const SparseVolume& volume_;
  const MemoryBudget& memory_;
  BlockFollower blocks_;
  std::unique_ptr<DistancePages> pages_;
  std::map<PackedKey, size_t> slots_;
  std::vector<size_t> free_slots_;
  /// Whether the back end's list of pages differs from `slots_`.
  bool has_news_ = false;
};

}  // namespace tsdf
