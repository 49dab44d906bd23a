#include "cpu/cpu_backend.h"

#include "base/parallel.h"
#include "cpu/depth_integrator.h"
#include "cpu/instruction_sets.h"
#include "cpu/scan_integrator.h"
#include "mesh/mesher.h"
#include "tsdf/errors.h"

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
    // In pieces, since it can go over its limit by one.
    for (const size_t most = size_t{128} * threadCount(); !blocks.empty();) {
      const size_t count = std::min(most, blocks.size());
      store_.add(blocks.first(count), anchor);
      blocks = blocks.subspan(count);
      if (store_.isFull()) store_.makeRoom();
    }
  }

  void clear() override { store_.clear(); }
  [[nodiscard]] bool isEmpty() const override { return store_.bytes() == 0; }

  void limit(BackendLimit limit) override { store_.limit(std::move(limit)); }
  size_t reserve(size_t blocks) override { return store_.reserve(blocks); }

  std::unique_ptr<BlockStream> blocks(BlockKey anchor) override { return store_.stream(anchor); }

  PendingMesh mesh(BlockKey anchor, const MeshRule& rule, size_t host_bytes) override {
    // A vertex on every edge, and the most triangles in every cube.
    constexpr size_t kMostBytesPerBlock = kBlockVoxels * meshBytes(3, 5) + kMeshWorkBytesPerBlock;
    if (store_.bytes() / blockBytes(false) > host_bytes / 2 / kMostBytesPerBlock) return nullptr;
    return [mesh = extractMesh(*blocks(anchor), rule)]() mutable { return std::move(mesh); };
  }

  [[nodiscard]] const Voxel* hostVoxels(PackedKey key) const override { return store_.find(key); }

 private:
  static constexpr int kDefaultBatchFrames = 16;

  template <typename View, typename Integrate>
  void inBatches(std::span<const View> views, const Integrate& integrate) {
    if (std::ranges::any_of(views, &View::on_device)) {
      throw InputError(
          "the data is in GPU memory, and the volume is on the CPU. Copy the data to the host, or "
          "make the volume with the CUDA back end.");
    }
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
