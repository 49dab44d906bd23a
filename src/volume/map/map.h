#pragma once

#include <future>

#include "base/memory_budget.h"
#include "base/observer.h"
#include "rules/backend/device_access.h"
#include "volume/map/distance_field.h"
#include "volume/map/lazy_scene.h"
#include "volume/map/patch_feed.h"
#include "volume/map/sparse_volume.h"
#include "volume/mesh/streamed_mesh.h"
#include "volume/raycast/viewpoint.h"
#include "volume/store/block_runs.h"
#include "volume/store/volume_file.h"

namespace tsdf {

/// Where a map works, and within what. None of these changes a result.
struct MapOptions {
  BackendKind backend = BackendKind::kAuto;
  BackendOptions tuning{};
  MemoryBudget memory{};
  /// By default a map takes up to most of what the GPU has free.
  std::optional<size_t> gpu_memory_bytes{};
  /// The folder for blocks that do not fit in memory.
  Path scratch{};
  /// The processes on a machine take its GPUs in turn. A lone one takes the current GPU.
  size_t process = 0;
  size_t processes = 1;
  /// A GPU takes some tenths of a second to start. With this the first use waits for it, and not
  /// the constructor.
  bool starts_in_background = false;
  /// Whether the GPU's blocks count against `memory` too. By default the GPU is asked.
  std::optional<bool> gpu_is_integrated{};

  /// The options for one of several maps, which takes that share of the budgets.
  [[nodiscard]] MapOptions share(double part) const;
};

/// The volume as the program, the library and Python all use it. It admits frames and keeps within
/// its budgets, by spilling blocks from the GPU to the host and from there to the disk. Every
/// answer is that of the whole sum, wherever the blocks lie. One thread at a time may use it.
///
/// A method with no comment is as in SparseVolume.
class Map {
 public:
  Map(const VolumeSettings& settings, MapOptions options);
  /// Opens a stored volume, as include() does.
  Map(const VolumeFile& file, MapOptions options);
  Map(const Map&) = delete;
  Map& operator=(const Map&) = delete;

  // Changing it: map.cpp.

  /// Admits the frames first: if one is refused, the error names it and nothing is changed.
  void integrate(std::span<const DepthFrame> frames, Pass pass = Pass::kAdd);
  void integrate(std::span<const ScanFrame> scans, Pass pass = Pass::kAdd);
  void finish() const { sums().finish(); }
  /// Adds blocks that lie elsewhere. They are not copied, but read whenever the whole map is.
  void include(BlockSource blocks);
  /// The same with a stored volume's ledger. Throws InputError unless its settings agree.
  void include(const VolumeFile& file, const std::function<void(const Message&)>& warn);
  /// Copies in the blocks that were included. A change or a read by key does so by itself.
  /// A request to stop tears the map, so none that outlives a call has such blocks.
  void loadIncluded();
  /// Adds a copy of another volume's sums and ledger. It warns and throws as addHeader() does.
  void add(const VolumeHeader& other, const BlockSource& blocks,
           const std::function<void(const Message&)>& warn);
  void subtract(const VolumeHeader& other, const BlockSource& blocks) {
    changing().subtract(other, blocks);
  }

  void clear();
  /// For a part of a carved volume, which no frame may have reached.
  void markCarved() { changing().header().carved = true; }
  void noteFilters(const ReadingFilters& filters) { sums().header().filters = filters; }
  size_t carveOnly(std::span<const BlockKey> keys) { return changing().carveOnly(keys); }

  // Its memory: map.cpp.

  /// Keeps `bytes` of the budget free of blocks. Throws ResourceError unless `least_block_bytes`
  /// are left for those, both now and once a GPU's driver has taken its share.
  void reserve(size_t bytes, size_t least_block_bytes = 0);
  /// Makes host memory quick to upload for as long as the result lives.
  [[nodiscard]] std::shared_ptr<void> pin(std::span<std::byte> memory) const;
  void flush() { sums().flush(); }
  /// Moves the blocks to the disk if they leave too little of the budget to read them all.
  void spillBeforeReading();
  /// Moves the blocks to the disk unless `bytes` fit beside them. No stream of them may be open.
  void makeRoomFor(size_t bytes);
  /// Replaces the content by blocks on the disk and their ledger, and spills there from now on.
  void restore(std::shared_ptr<BlockRuns> runs, Ledger ledger);
  /// Replaces the content by `ledger` and the blocks that `trade` adds in exchange for the old
  /// ones.
  void exchange(const std::function<void(const BlockSource& old, Spill& replacement)>& trade,
                Ledger ledger);
  [[nodiscard]] const MemoryBudget& memory() const { return options_.memory; }
  [[nodiscard]] LaterSteps& laterSteps() { return options_.memory.laterSteps(); }
  [[nodiscard]] const BlockRuns& runs() const { return *runs_; }
  [[nodiscard]] bool hasSpilled() const { return sums().hasSpilled(); }

  // What many threads may ask at once, while the map is finished and nothing changes it.

  [[nodiscard]] const VolumeHeader& header() const { return std::as_const(sums()).header(); }
  void requireWhole() const { sums().requireWhole(); }
  /// Whether the back end holds all of the sum. On the CPU, query() is then such a call too.
  [[nodiscard]] bool isResident() const {
    return included_.empty() && !sums().holdsSpilledBlocks();
  }
  /// Whether reading may move blocks, and so must not run beside a query.
  [[nodiscard]] bool movesBlocksToRead() const { return memory().hasLimit() || !isResident(); }
  [[nodiscard]] BackendKind backendKind() const { return sums().backend().kind(); }
  /// Null on the CPU.
  [[nodiscard]] DeviceAccess* gpu() const { return sums().backend().deviceAccess(); }

  // Reading it: map_reading.cpp. What these return is valid until the map changes.

  [[nodiscard]] std::string hardware() const { return sums().backend().description(); }
  [[nodiscard]] size_t peakGpuBytes() const { return sums().backend().peakDeviceBytes(); }
  [[nodiscard]] bool isEmpty() const;
  [[nodiscard]] std::unique_ptr<BlockStream> blocks() const;
  /// Each pass over all blocks calls `begin` with about their number, unless that is null.
  void countPassesWith(std::function<Counter(size_t blocks)> begin) {
    begin_pass_ = std::move(begin);
  }

  /// Costs nothing after save(), or after a mesh that was streamed.
  [[nodiscard]] const VolumeSummary& summary();
  /// The box around the blocks, cut to `crop`.
  [[nodiscard]] Bounds boundsWithin(const std::optional<Bounds>& crop);
  void save(const Path& path);
  /// Meshes in the back end if that has all blocks and enough memory, and else streams them.
  [[nodiscard]] StreamedMesh mesh(double min_weight = 0, const std::optional<Bounds>& crop = {},
                                  Crumbs crumbs = Crumbs::kDrop);
  /// Both arrays of `batch` lie in `memory`. Device memory needs what deviceView() does.
  void query(const SampleBatch& batch, const Memory& memory = {});
  /// As Backend::align(), wherever the blocks lie. It is in map_alignment.cpp.
  [[nodiscard]] AlignmentResult align(std::span<const Probe> probes, const AlignmentTask& task);
  /// Throws InputError on the CPU, and ResourceError unless all blocks fit on the GPU.
  void requireOnGpu();
  [[nodiscard]] DeviceView deviceView();

  // Keeping it live: map_live.cpp. A method with no comment is as in Volume.

  void limitWeight(double observations);
  void fade(double factor);
  void crop(const Region& box) { forgetBox(box, ForgetRule::BoxUse::kKeep); }
  void erase(const Region& box) { forgetBox(box, ForgetRule::BoxUse::kDrop); }

  /// Without `refines`, the distances at voxel centres are just those to the nearest site.
  void clearance(const ClearanceBatch& batch, const ClearanceOptions& options,
                 const Memory& memory = {}, bool refines = true);
  /// Brings the field up to date within `bounds`, or everywhere. The view is empty on the CPU.
  ClearanceView updateClearance(const ClearanceOptions& options,
                                const std::optional<Region>& bounds);
  [[nodiscard]] MeshUpdates meshUpdates(double min_weight);
  /// Throws ResourceError unless the surface in view fits in memory.
  [[nodiscard]] LazyScene::Picture castRays(const Viewpoint& viewpoint, double min_weight);

 private:
  struct Started {
    std::unique_ptr<Backend> backend;
    size_t gpu_limit_bytes = 0;
    size_t gpu_free_bytes = 0;
    bool gpu_is_integrated = false;
  };

  static Started start(const MapOptions& options);
  /// The first call waits for the back end.
  SparseVolume& sums() const;
  /// The sums with all that was included.
  SparseVolume& loaded();
  /// The same, for a change: the summary is dropped.
  SparseVolume& changing();

  void spillInto(const std::shared_ptr<Spill>& spill, Ledger ledger) const;
  void spillIntoRuns(Ledger ledger) const;
  [[nodiscard]] FreeBytesRule freeHostBytes() const;
  void requireBlockMemory(const Message& other_cure) const;
  void flushUnlessFree(size_t bytes);
  template <typename Frame>
  void admitAndIntegrate(std::span<const Frame> frames, Pass pass);
  SummarizedSource& summarized();
  void checkArrays(const PointBatch& points, const void* answers, size_t answer_bytes,
                   const Memory& memory);
  void forgetBox(const Region& box, ForgetRule::BoxUse use);
  /// Makes `distances_` the field for those options, with all blocks in the back end.
  ClearanceField clearanceField(const ClearanceOptions& options);
  [[nodiscard]] SampleGrid sampleGrid() const;

  VolumeSettings settings_;
  mutable MapOptions options_;
  size_t reserved_bytes_ = 0;
  size_t least_block_bytes_ = 0;
  /// The product of the factors of fade() that have yet to be applied.
  double waiting_fade_ = 1;
  std::shared_ptr<BlockRuns> runs_;
  mutable std::future<Started> starting_;
  mutable Started started_;
  mutable std::optional<SparseVolume> sums_;
  std::vector<BlockSource> included_;
  /// Only those of stored volumes are known.
  uint64_t included_blocks_ = 0;
  std::function<Counter(size_t)> begin_pass_;
  std::optional<SummarizedSource> summarized_;
  // These follow the changes to the blocks.
  std::unique_ptr<LazyScene> rays_;
  std::unique_ptr<DistanceField> distances_;
  std::unique_ptr<PatchFeed> patches_;
};

}  // namespace tsdf
