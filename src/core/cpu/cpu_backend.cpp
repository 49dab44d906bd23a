#include "core/cpu/cpu_backend.h"

#include "base/parallel.h"
#include "core/cpu/depth_integrator.h"
#include "core/cpu/instruction_sets.h"
#include "core/cpu/scan_integrator.h"
#include "core/mesher.h"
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
    store_.add(blocks, anchor);
  }

  void clear() override { store_.clear(); }

  std::unique_ptr<BlockStream> blocks(BlockKey anchor) override { return store_.stream(anchor); }

  PendingMesh mesh(BlockKey anchor, const MeshRule& rule) override {
    // The blocks are in memory already, so one window takes them all.
    return [mesh = extractMesh(*blocks(anchor), rule, size_t{1} << 26)]() mutable {
      return std::move(mesh);
    };
  }

  [[nodiscard]] const Voxel* hostVoxels(PackedKey key) const override { return store_.find(key); }

 private:
  static constexpr int kDefaultBatchFrames = 16;

  template <typename View, typename Integrate>
  void inBatches(std::span<const View> views, const Integrate& integrate) const {
    if (std::ranges::any_of(views, &View::on_device)) {
      throw InputError(
          "the data is in GPU memory, and the volume is on the CPU. Copy the data to the host, or "
          "make the volume with the CUDA back end.");
    }
    for (size_t first = 0; first < views.size(); first += batch_frames_) {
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
