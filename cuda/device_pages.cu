#include <cstring>

#include "base/message.h"
#include "base/text.h"
#include "cuda/device_field.cuh"
#include "cuda/device_pages.cuh"

namespace tsdf::cuda {
namespace {

constexpr int kWarpLanes = 32;

/// Eight values in pairs, which one instruction loads.
struct DeviceRun {
  static constexpr int kLanes = 8;

  uint4 pairs;

  __device__ static DeviceRun filled(int value) {
    const unsigned pair = value * 0x10001U;
    return {{pair, pair, pair, pair}};
  }
  __device__ static DeviceRun load(const uint16_t* from) {
    DeviceRun run;
    memcpy(&run, __builtin_assume_aligned(from, sizeof run), sizeof run);
    return run;
  }
  __device__ void store(uint16_t* to) const { *reinterpret_cast<uint4*>(to) = pairs; }

  [[nodiscard]] __device__ DeviceRun least(const DeviceRun& other) const {
    const uint4 b = other.pairs;
    return {{__vminu2(pairs.x, b.x), __vminu2(pairs.y, b.y), __vminu2(pairs.z, b.z),
             __vminu2(pairs.w, b.w)}};
  }
  /// Values are first cut down so that no sum passes 16 bits and carries into its neighbour.
  __device__ DeviceRun operator+(const DeviceRun& other) const {
    const uint4 b = other.pairs;
    const uint4 a = least({{~b.x, ~b.y, ~b.z, ~b.w}}).pairs;
    return {{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}};
  }
  [[nodiscard]] __device__ bool isAtMost(int value) const {
    const unsigned pair = __vmaxu2(__vmaxu2(pairs.x, pairs.y), __vmaxu2(pairs.z, pairs.w));
    return static_cast<int>(max(pair & 0xFFFF, pair >> 16)) <= value;
  }
};

/// A warp takes some slices of a block. Its threads wait for each voxel's neighbours, so a whole
/// block would take too long.
struct FindSigns {
  static constexpr int kSlices = 2;

  BlockTable table;
  DistanceWindow window;
  HoldRule rule;
  SliceSigns* signs;

  __device__ void operator()(size_t item) const {
    const size_t first_slice = item / kWarpLanes * kSlices;
    const auto lane = static_cast<int>(item % kWarpLanes);
    const PackedKey key = window.blockKey(static_cast<uint32_t>(first_slice / kBlockSide));
    const Voxel* voxels = table.voxelsOf(key);
    if (voxels == nullptr) {
      if (lane < kSlices) signs[first_slice + lane] = {};
      return;
    }
    const HeldVoxels held(rule, table, key, voxels);
    for (size_t slice = first_slice; slice < first_slice + kSlices; ++slice) {
      const int first = static_cast<int>(slice % kBlockSide) * kSliceVoxels + lane;
      const auto bits_of = [&](const auto& test) {
        return __ballot_sync(~0U, test(first)) |
               uint64_t{__ballot_sync(~0U, test(first + kWarpLanes))} << kWarpLanes;
      };
      const SliceSigns found =
          withHeld({bits_of([&](int i) { return weightOf(voxels[i]) >= rule.min_weight; }),
                    bits_of([&](int i) { return sumOf(voxels[i]) < 0; })},
                   bits_of([&](int i) { return held.holds(i); }));
      if (lane == 0) signs[slice] = found;
    }
  }
};

enum class Axis : uint8_t { kSites, kX, kY, kZ };

template <Axis kAxis>
struct RunPass {
  DistanceTransform<DeviceRun> steps;

  __device__ void operator()(size_t item) const {
    const auto i = static_cast<uint32_t>(item);
    if (kAxis == Axis::kSites) steps.findSites(i);
    if (kAxis == Axis::kX) steps.measureAlongX(i);
    if (kAxis == Axis::kY) steps.measureInPlane(i);
    if (kAxis == Axis::kZ) steps.measureInSpace(i);
  }
};

struct AnswerPoint {
  DeviceClearance inside;
  ClearanceBatch batch;

  __device__ void operator()(size_t i) const {
    batch.answers[i] = sampleClearance(inside.field, inside.table, batch.pointAt(i));
  }
};

struct WidenBox {
  SampleGrid grid;
  PointBatch batch;
  VoxelBox* box;

  __device__ static void widen(int32_t value, int32_t* first, int32_t* last) {
    if (value < *first) atomicMin(first, value);
    if (value > *last) atomicMax(last, value);
  }

  __device__ void operator()(size_t i) const {
    Int3 cell{};
    Float3 place{};
    if (!placeInGrid(grid, batch.pointAt(i), cell, place)) return;
    widen(cell.x, &box->first.x, &box->last.x);
    widen(cell.y, &box->first.y, &box->last.y);
    widen(cell.z, &box->first.z, &box->last.z);
  }
};

class DevicePages final : public DistancePages {
 public:
  DevicePages(DeviceBlocks& blocks, const Stream& stream) : blocks_(blocks), stream_(stream) {}

  void grow(size_t slots, size_t work_bytes, const MemoryBudget& /*memory*/) override {
    blocks_.measureLimit();
    const size_t bytes = slots * kPageBytes + work_bytes;
    if (bytes > blocks_.spareBytes()) {
      throw ResourceError(
          Message("the distance field needs ", bytesText(static_cast<double>(bytes)),
                  " of the GPU. Raise {gpu-memory}, or ask about a smaller region."));
    }
    const DeviceArray<uint16_t> grown(slots * kPageVoxels, stream_);
    stream_.copy(grown.data(), pool_.data(), pool_.size() * sizeof(uint16_t));
    pool_ = grown;
  }

  void measure(const FieldRule& rule, const DistanceWindow& window,
               std::span<const PageSlot> wanted) override {
    signs_.reserve(window.blockCount() * kBlockSide, stream_);
    sites_.reserve(signs_.size(), stream_);
    squares_.reserve(window.alongXCount() + window.inPlaneCount(), stream_);
    wanted_.reserve(wanted.size(), stream_);
    const DistanceTransform<DeviceRun> steps{
        rule,           window,          signs_.data(),
        sites_.data(),  squares_.data(), squares_.data() + window.alongXCount(),
        wanted_.data(), pool_.data()};
    stream_.forEach(window.blockCount() * kBlockSide / FindSigns::kSlices * kWarpLanes,
                    FindSigns{blocks_.table(), window, rule.voxels, signs_.data()});
    stream_.forEach(window.blockCount() * kBlockSide, RunPass<Axis::kSites>{steps});
    stream_.forEach(window.alongXCount() / DeviceRun::kLanes, RunPass<Axis::kX>{steps});
    stream_.forEach(window.inPlaneCount() / DeviceRun::kLanes, RunPass<Axis::kY>{steps});
    stream_.copy(wanted_.data(), wanted.data(), wanted.size_bytes());
    stream_.forEach(wanted.size() * kPageVoxels / DeviceRun::kLanes, RunPass<Axis::kZ>{steps});
  }

  void list(std::span<const PageSlot> pages) override {
    index_.reserve(pages.size(), stream_);
    stream_.copy(index_.data(), pages.data(), pages.size_bytes());
    page_count_ = pages.size();
  }

  void sample(ClearanceField field, const ClearanceBatch& batch, bool on_device) override {
    const auto launch = [&](const PointBatch& some, Clearance* answers) {
      stream_.forEach(some.count, AnswerPoint{withArrays(field), {some, answers}});
    };
    on_device ? launch(batch, batch.answers)
              : answerFromHost(batch, batch.answers, stream_, launch);
    stream_.wait();
  }

  ClearanceView view(ClearanceField field) override {
    // The caller's kernels run on other streams.
    stream_.wait();
    const DeviceClearance inside = withArrays(field);
    ClearanceView view;
    std::memcpy(static_cast<void*>(&view), &inside, sizeof inside);
    return view;
  }

  VoxelBox cellsAround(const SampleGrid& grid, const PointBatch& batch) override {
    const VoxelBox none{kAllVoxels.last, kAllVoxels.first};
    const auto box = DeviceArray<VoxelBox>::copyOf({&none, 1}, stream_);
    stream_.forEach(batch.count, WidenBox{grid, batch, box.data()});
    return box.toHost(1, stream_)[0];
  }

 private:
  [[nodiscard]] DeviceClearance withArrays(ClearanceField field) const {
    field.index = index_.data();
    field.page_count = page_count_;
    field.pool = pool_.data();
    return {field, blocks_.table()};
  }

  DeviceBlocks& blocks_;
  const Stream& stream_;
  DeviceArray<uint16_t> pool_;
  DeviceArray<PageSlot> index_;
  size_t page_count_ = 0;
  DeviceArray<PageSlot> wanted_;
  DeviceArray<SliceSigns> signs_;
  DeviceArray<uint64_t> sites_;
  DeviceArray<uint16_t> squares_;
};

}  // namespace

std::unique_ptr<DistancePages> makeDevicePages(DeviceBlocks& blocks, const Stream& stream) {
  return std::make_unique<DevicePages>(blocks, stream);
}

}  // namespace tsdf::cuda
