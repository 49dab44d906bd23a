#include "volume/map/distance_field.h"

#include <algorithm>
#include <array>

#include "volume/frames/observations.h"

namespace tsdf {
namespace {

static_assert(BlockSet::kCubeSide == kPageBlocks);

VoxelBox boxAround(const std::vector<Int3>& positions) {
  VoxelBox box{kAllVoxels.last, kAllVoxels.first};
  for (const Int3 position : positions)
    box = {lesserEach(box.first, position), greaterEach(box.last, position)};
  return box;
}

VoxelBox widenedBy(const VoxelBox& box, int margin) {
  return {box.first - Int3{margin, margin, margin}, box.last + Int3{margin, margin, margin}};
}

VoxelBox overlapOf(const VoxelBox& a, const VoxelBox& b) {
  return {greaterEach(a.first, b.first), lesserEach(a.last, b.last)};
}

Int3 sizeOf(const VoxelBox& box) {
  return greaterEach(box.last - box.first + Int3{1, 1, 1}, Int3{});
}

int longestAxisOf(Int3 size) {
  if (size.x >= std::max(size.y, size.z)) return 0;
  return size.y >= size.z ? 1 : 2;
}

std::vector<Int3> thoseWithin(const VoxelBox& box, std::vector<Int3> positions) {
  std::erase_if(positions, [&](Int3 position) { return !box.holds(position); });
  return positions;
}

std::array<VoxelBox, 2> halvesOf(const VoxelBox& box, int axis) {
  const int length = sizeOf(box)[axis];
  return {{{box.first, box.last - unitVector<int>(axis) * (length - length / 2)},
           {box.first + unitVector<int>(axis) * (length / 2), box.last}}};
}

}  // namespace

HoldRule holdRule(const VolumeHeader& header, double min_weight) {
  // These are a little more than two near images give, or two dense scans. A scan's
  // surfels weigh more than its rays, and a car that drives by is in one or two of them.
  constexpr uint32_t kImageHits = 8 * kFullWeight;
  constexpr uint32_t kScanHits = 40 * kFullWeight;
  const VolumeSettings& settings = header.settings;
  const uint32_t least_weight = leastWeightFor(min_weight, header);
  if (!settings.free_space) return {least_weight};
  const bool has_surfels = header.hasScans() && settings.cloud_method == CloudMethod::kSurface;
  return {least_weight, has_surfels ? kScanHits : kImageHits,
          static_cast<int32_t>(kLevels * settings.voxel_size_m / settings.truncation_m)};
}

DistanceField::Pages DistanceField::heldPages() const {
  Pages held;
  for (const auto& [page, blocks] : blocks_.held().cubes()) {
    if (blocks != 0) held.push_back(page);
  }
  return held;
}

void DistanceField::dropOutdated() {
  const std::optional<BlockSet> changes = blocks_.catchUp(volume_);
  Pages changed;
  if (changes) {
    for (const BlockSet::Cube& cube : changes->cubes()) changed.push_back(cube.position);
    if (changed.empty()) return;
  }
  const VoxelBox near_all = widenedBy(boxAround(changed), reachInPages());
  std::erase_if(slots_, [&](const auto& entry) {
    const Int3 page = unpackKey(entry.first);
    const auto is_near = [&](Int3 other) {
      // A voxel that changes can make or unmake a site up to three voxels away.
      const Int3 apart = greaterEach(page - other, other - page) - Int3{1, 1, 1};
      const Double3 gap = greaterEach(apart, Int3{}).as<double>() * double{kPageSide};
      return length(gap) <= rule_.reach + 1;
    };
    if (changes && !(near_all.holds(page) && std::ranges::any_of(changed, is_near))) return false;
    free_slots_.push_back(entry.second);
    has_news_ = true;
    return true;
  });
}

void DistanceField::updateWithin(const VoxelBox& cells) {
  dropOutdated();
  Pages needed;
  listNear({pageOf(cells.first), pageOf(cells.last + Int3{1, 1, 1})}, heldPages(), needed);
  update(needed);
}

void DistanceField::updateAt(const SampleGrid& grid, const PointBatch& points) {
  dropOutdated();
  KeyIndex listed;
  Pages needed;
  for (size_t i = 0; i < points.count; ++i) {
    Int3 cell{};
    Float3 place{};
    if (!placeInGrid(grid, points.pointAt(i), cell, place)) continue;
    const Int3 first = pageOf(cell);
    const Int3 last = pageOf(cell + Int3{1, 1, 1});
    for (int corner = 0; corner < (first == last ? 1 : 8); ++corner) {
      const Int3 page = lesserEach(first + cornerOfCell(corner), last);
      if (listed.insert(packKey(page)) == needed.size()) needed.push_back(page);
    }
  }
  update(needed);
}

// NOLINTNEXTLINE(misc-no-recursion): each call halves the box.
void DistanceField::listNear(VoxelBox pages, const Pages& held, Pages& near) const {
  const Pages in_reach = thoseWithin(widenedBy(pages, reachInPages()), held);
  if (in_reach.empty()) return;
  pages = overlapOf(pages, widenedBy(boxAround(in_reach), reachInPages()));
  const Int3 size = sizeOf(pages);
  if (maxMagnitude(size) > std::max(4 * reachInPages(), 8)) {
    for (const VoxelBox& half : halvesOf(pages, longestAxisOf(size)))
      listNear(half, in_reach, near);
    return;
  }
  for (int i = 0; i < size.x * size.y * size.z; ++i)
    near.push_back(pages.first + Int3{i / size.z / size.y, i / size.z % size.y, i % size.z});
}

void DistanceField::update(const Pages& needed) {
  Pages missing = needed;
  std::erase_if(missing, [this](Int3 page) { return slots_.contains(packKey(page)); });
  if (!missing.empty()) {
    const Pages held = heldPages();
    missing = thoseWithin(widenedBy(boxAround(held), reachInPages()), std::move(missing));
    makeRoom(missing.size(), needed);
    measure(std::move(missing), held);
  }
  if (!has_news_) return;
  std::vector<PageSlot> index;
  index.reserve(slots_.size());
  for (const auto& [page, slot] : slots_) index.push_back({page, slot});
  pages_->list(index);
  has_news_ = false;
}

size_t DistanceField::mostWorkBytes(const MemoryBudget& memory) {
  return std::min(128 * kMegabyte, memory.limitBytes() / 8);
}

void DistanceField::makeRoom(size_t pages, const Pages& needed) {
  if (pages <= free_slots_.size()) return;
  if ((slots_.size() + pages) * kPageBytes > 2 * mostWorkBytes(memory_)) {
    KeyIndex kept(needed.size());
    for (const Int3 page : needed) kept.insert(packKey(page));
    has_news_ |= 0 < std::erase_if(slots_, [&](const auto& entry) {
                   const bool is_unused = kept.find(entry.first) == KeyIndex::kAbsent;
                   if (is_unused) free_slots_.push_back(entry.second);
                   return is_unused;
                 });
    if (pages <= free_slots_.size()) return;
  }
  const size_t capacity = slots_.size() + free_slots_.size();
  const size_t grown = std::max(slots_.size() + pages, capacity + capacity / 4);
  pages_->grow(grown, std::min(mostWorkBytes(memory_), 4 * grown * kPageBytes), memory_);
  for (size_t slot = capacity; slot < grown; ++slot) free_slots_.push_back(slot);
}

DistanceWindow DistanceField::windowFor(const Pages& wanted, const Pages& held) const {
  const auto blocks_of = [](const VoxelBox& pages) {
    return VoxelBox{pages.first * kPageBlocks,
                    (pages.last + Int3{1, 1, 1}) * kPageBlocks - Int3{1, 1, 1}};
  };
  const VoxelBox pages = boxAround(wanted);
  const VoxelBox sources =
      blocks_of(boxAround(thoseWithin(widenedBy(pages, reachInPages()), held)));
  // Unknown voxels beside the held blocks can be sites, and a site is known by its neighbours.
  const VoxelBox blocks = overlapOf(widenedBy(sources, rule_.unknown_is_obstacle ? 1 : 0),
                                    widenedBy(blocks_of(pages), rule_.reach / kBlockSide + 1));
  return {pages.first, sizeOf(pages), blocks.first, sizeOf(blocks)};
}

// NOLINTNEXTLINE(misc-no-recursion): each call halves the window.
void DistanceField::measure(Pages wanted, const Pages& held) {
  const VoxelBox box = boxAround(wanted);
  const Pages in_reach = thoseWithin(widenedBy(box, reachInPages()), held);
  if (in_reach.empty()) return;
  const DistanceWindow window = windowFor(wanted, in_reach);
  const auto halves = [&](int axis) {
    const auto [low, high] = halvesOf(box, axis);
    return std::array{thoseWithin(low, wanted), thoseWithin(high, wanted)};
  };
  if (wanted.size() > 1) {
    // Pages that lie far apart are quicker to make apart.
    constexpr int kLongestWindow = 64;
    std::array<Pages, 2> parts = halves(longestAxisOf(window.pages));
    bool splits =
        maxMagnitude(window.pages) > kLongestWindow ||
        windowFor(parts[0], in_reach).workBytes() + windowFor(parts[1], in_reach).workBytes() <
            window.workBytes() / 2;
    if (!splits && window.workBytes() > mostWorkBytes(memory_)) {
      // A cut across x repeats the least work.
      if (window.pages.x > 1) parts = halves(0);
      splits = true;
    }
    if (splits) {
      for (Pages& part : parts) measure(std::move(part), in_reach);
      return;
    }
  }
  if (window.blockCount() == 0) return;

  std::vector<PageSlot> slots;
  for (const Int3 page : wanted)
    slots.push_back({packKey(page), free_slots_[free_slots_.size() - 1 - slots.size()]});
  pages_->measure(rule_, window, slots);
  free_slots_.resize(free_slots_.size() - slots.size());
  for (const auto& [page, slot] : slots) slots_[page] = slot;
  has_news_ = true;
}

}  // namespace tsdf
