#include "volume/cpu/host_pages.h"

#include "base/array.h"
#include "base/parallel.h"
#include "volume/mesh/slice_signs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/cpu/host_pages.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// A whole row of a page, in as many vectors as that takes.
struct HostRun {
  static constexpr int kLanes = kPageSide;
  using Tag = hn::CappedTag<uint16_t, kLanes>;
  static constexpr size_t kPartLanes = hn::MaxLanes(Tag());
  static constexpr size_t kParts = kLanes / kPartLanes;

  hn::Vec<Tag> parts[kParts];

  /// GCC compiles an implicit constructor for the baseline, where it cannot call NEON's.
  HostRun() {}

  template <typename Part>
  static HostRun of(const Part& part) {
    HostRun run;
    for (size_t i = 0; i < kParts; ++i) run.parts[i] = part(i);
    return run;
  }

  static HostRun filled(int value) {
    return of([value](size_t) HWY_ATTR { return hn::Set(Tag(), static_cast<uint16_t>(value)); });
  }
  static HostRun load(const uint16_t* from) {
    return of([from](size_t i) HWY_ATTR { return hn::LoadU(Tag(), from + i * kPartLanes); });
  }
  void store(uint16_t* to) const {
    for (size_t i = 0; i < kParts; ++i) hn::StoreU(parts[i], Tag(), to + i * kPartLanes);
  }

  [[nodiscard]] HostRun least(const HostRun& other) const {
    return of([&](size_t i) HWY_ATTR { return hn::Min(parts[i], other.parts[i]); });
  }
  HostRun operator+(const HostRun& other) const {
    return of([&](size_t i) HWY_ATTR { return hn::SaturatedAdd(parts[i], other.parts[i]); });
  }
  [[nodiscard]] bool isAtMost(int value) const {
    const auto limit = hn::Set(Tag(), static_cast<uint16_t>(value));
    auto most = limit;
    for (const auto& part : parts) most = hn::Max(most, part);
    return hn::AllTrue(Tag(), hn::Eq(most, limit));
  }
};

using Steps = DistanceTransform<HostRun>;

/// A copy of the steps cannot be changed by the stores, so its fields stay in registers.
template <auto kStep>
HWY_NOINLINE HWY_FLATTEN void runItems(const Steps steps, size_t begin, size_t end) {
  for (size_t item = begin; item < end; ++item) (steps.*kStep)(static_cast<uint32_t>(item));
}

template <auto kStep>
void runStep(const Steps& steps, size_t items) {
  parallelRanges(items, 1024,
                 [&](size_t begin, size_t end) HWY_ATTR { runItems<kStep>(steps, begin, end); });
}

void transform(const FieldRule& rule, const DistanceWindow& window, const SliceSigns* signs,
               uint64_t* sites, uint16_t* squares, std::span<const PageSlot> wanted,
               uint16_t* pool) {
  const Steps steps{rule,          window, signs, sites, squares, squares + window.alongXCount(),
                    wanted.data(), pool};
  runStep<&Steps::findSites>(steps, window.blockCount() * kBlockSide);
  runStep<&Steps::measureAlongX>(steps, window.alongXCount() / HostRun::kLanes);
  runStep<&Steps::measureInPlane>(steps, window.inPlaneCount() / HostRun::kLanes);
  runStep<&Steps::measureInSpace>(steps, wanted.size() * kPageVoxels / HostRun::kLanes);
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {
namespace {

HWY_EXPORT(transform);

class HostPages final : public DistancePages {
 public:
  explicit HostPages(const BlockStore& store) : store_(store) {}

  void grow(size_t slots, size_t work_bytes, const MemoryBudget& memory) override {
    memory.require(slots * kPageBytes + work_bytes, "the distance field",
                   Message("ask about a smaller region"));
    pool_.reserve(slots * kPageVoxels);
    pool_.resize(slots * kPageVoxels);
  }

  [[nodiscard]] size_t hostBytes() const override {
    return arrayBytes(pool_) + arrayBytes(signs_) + arrayBytes(sites_) + arrayBytes(squares_);
  }

  void measure(const FieldRule& rule, const DistanceWindow& window,
               std::span<const PageSlot> wanted) override {
    signs_.assign(window.blockCount() * kBlockSide, {});
    sites_.resize(signs_.size());
    squares_.clear();
    squares_.resize(window.alongXCount() + window.inPlaneCount());
    parallelFor(window.blockCount(), 64, [&](size_t block) {
      findSigns(rule.voxels, window.blockKey(static_cast<uint32_t>(block)),
                &signs_[block * kBlockSide]);
    });
    HWY_DYNAMIC_DISPATCH(transform)(rule, window, signs_.data(), sites_.data(), squares_.data(),
                                    wanted, pool_.data());
  }

  void list(std::span<const PageSlot> pages) override { index_.assign(pages.begin(), pages.end()); }

  void sample(ClearanceField field, const ClearanceBatch& batch, bool /*on_device*/) override {
    field.index = index_.data();
    field.page_count = index_.size();
    field.pool = pool_.data();
    parallelFor(batch.count, 1024, [&](size_t i) {
      batch.answers[i] = sampleClearance(field, store_, batch.pointAt(i));
    });
  }

 private:
  void findSigns(const HoldRule& rule, PackedKey key, SliceSigns* signs) const {
    const Voxel* voxels = store_.voxelsOf(key);
    if (voxels == nullptr) return;
    findBlockSigns(voxels, rule.min_weight, signs);
    const HeldVoxels held(rule, store_, key, voxels);
    for (int z = 0; z < kBlockSide; ++z) {
      uint64_t bits = 0;
      for (uint64_t left = rule.least_hits > 0 ? signs[z].observed & ~signs[z].inside : 0;
           left != 0; left &= left - 1)
        bits |= uint64_t{held.holds(z * kSliceVoxels + lowestBit(left))} << lowestBit(left);
      signs[z] = withHeld(signs[z], bits);
    }
  }

  const BlockStore& store_;
  Array<uint16_t> pool_;
  std::vector<PageSlot> index_;
  // The working memory is kept, since fresh pages cost more than the work on them.
  Array<SliceSigns> signs_;
  Array<uint64_t> sites_;
  Array<uint16_t> squares_;
};

}  // namespace

std::unique_ptr<DistancePages> makeHostPages(const BlockStore& store) {
  return std::make_unique<HostPages>(store);
}

}  // namespace tsdf
#endif
