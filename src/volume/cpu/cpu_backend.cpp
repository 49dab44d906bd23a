#include "volume/cpu/cpu_backend.h"

#include "base/parallel.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/cpu/aligner.h"
#include "volume/cpu/depth_integrator.h"
#include "volume/cpu/host_pages.h"
#include "volume/cpu/instruction_sets.h"
#include "volume/cpu/patches.h"
#include "volume/cpu/scan_integrator.h"
#include "volume/mesh/mesher.h"

namespace tsdf {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const BackendOptions& options)
      : batch_frames_(options.batch_frames > 0 ? std::min(options.batch_frames, kMaxBatchFrames)
                                               : kDefaultBatchFrames),
        store_(options.initial_blocks) {}

  [[nodiscard]] BackendKind kind() const override { return BackendKind::kCpu; }

  [[nodiscard]] std::string description() const override {
    return concat(countText(threadCount(), "thread"), ", ", instructionSetInUse());
  }

  std::shared_ptr<void> pin(std::span<std::byte> /*memory*/) override { return nullptr; }

  void integrate(std::span<const DepthView> frames, Pass pass) override {
    inBatches(frames, [&](auto batch) { depth_.integrate(batch, pass, store_); });
  }

  void integrate(std::span<const ScanView> scans, Pass pass) override {
    inBatches(scans, [&](auto batch) { scans_.integrate(batch, pass, store_); });
  }

  void finish() override {}

  void add(std::span<const BlockView> blocks, BlockKey anchor) override {
    store_.beginBatch();
    store_.add(blocks, anchor);
  }

  void clear() override {
    store_.clear();
    depth_ = {};
  }
  [[nodiscard]] bool isEmpty() const override { return store_.isEmpty(); }
  // The shards take about a sixteenth as much as the slabs.
  [[nodiscard]] size_t hostBytes() const override { return store_.bytes() / 16 * 17; }

  void limit(BackendLimit limit) override { store_.limit(std::move(limit)); }
  size_t reserve(size_t blocks) override { return store_.reserve(blocks); }

  std::unique_ptr<BlockStream> blocks(BlockKey anchor, const BlockKeys* keys) override {
    if (keys == nullptr) return store_.stream(anchor);
    std::vector<BlockView> views;
    for (const BlockKey key : *keys) {
      const StoredBlock* block =
          isWithinReach(key, anchor) ? store_.find(packKey(key - anchor)) : nullptr;
      if (block != nullptr && hasWeight(block->voxels))
        views.push_back({key, block->voxels, block->colors});
    }
    return streamOfViews(std::move(views));
  }

  uint64_t nextBatch() override { return store_.batch() + 1; }
  std::vector<PackedKey> changedSince(uint64_t batch) override {
    return store_.changedSince(batch);
  }
  std::vector<PackedKey> forget(const ForgetRule& rule, uint64_t first_batch) override {
    return store_.forget(rule, first_batch);
  }
  void erase(std::span<const PackedKey> keys) override { store_.erase(keys); }

  PendingMesh mesh(BlockKey anchor, const MeshRule& rule, size_t host_bytes) override {
    // At worst there is a vertex on every edge, and five triangles in every cube.
    constexpr size_t kMostBytesPerBlock = kBlockVoxels * meshBytes(3, 5) + kMeshWorkBytesPerBlock;
    if (store_.bytes() / blockBytes(false) > host_bytes / 2 / kMostBytesPerBlock) return nullptr;
    return [mesh = extractMesh(*store_.stream(anchor), rule)]() mutable { return std::move(mesh); };
  }

  MeshPatches patches(std::span<const PackedKey> keys, BlockKey anchor,
                      const MeshRule& rule) override {
    return makePatches(store_, keys, anchor, rule);
  }

  std::unique_ptr<DistancePages> makeDistancePages() override { return makeHostPages(store_); }

  AlignmentResult align(const AlignmentGrid& grid, std::span<const Probe> probes,
                        const AlignmentTask& task) override {
    return alignOnHost(grid, store_, probes, task);
  }

  [[nodiscard]] const Voxel* hostVoxels(PackedKey key) const override {
    return store_.voxelsOf(key);
  }

 private:
  static constexpr int kDefaultBatchFrames = 32;

  template <typename View, typename Integrate>
  void inBatches(std::span<const View> views, const Integrate& integrate) {
    for (size_t first = 0; first < views.size(); first += batch_frames_) {
      store_.beginBatch();
      integrate(views.subspan(first, std::min(batch_frames_, views.size() - first)));
    }
  }

  size_t batch_frames_;
  BlockStore store_;
  DepthIntegrator depth_;
  ScanIntegrator scans_;
};

}  // namespace

std::unique_ptr<Backend> makeCpuBackend(const BackendOptions& options) {
  return std::make_unique<CpuBackend>(options);
}

}  // namespace tsdf
