#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/interface.h"
#include "rules/long_hash.h"
#include "rules/packing.h"
#include "rules/sampling.h"
#include "rules/surface_block.h"
#include "tsdf/frames.h"

namespace tsdf {

using ByteRun = std::span<const std::byte>;

/// What a volume's summary needs of one block.
struct BlockSummary {
  BlockKey key{};
  uint32_t voxels = 0;  ///< The voxels that have weight.
  uint32_t max_weight = 0;
  uint32_t max_color_weight = 0;
  Hash hash;
  Hash color_hash;
};

using SummaryTaker = std::function<void(std::span<const BlockSummary>)>;
using SurfaceTaker = std::function<void(PackedKey, const SurfaceBlock&)>;

/// Packs a caller's arrays within the memory that they lie in: the host's or a GPU's.
class Packer : public Interface {
 public:
  [[nodiscard]] virtual std::shared_ptr<void> allocate(size_t bytes) = 0;
  virtual void packRows(const void* from, size_t stride_bytes, size_t row_bytes, size_t rows,
                        void* to) = 0;
  virtual void packColors(const ColorSource& from, size_t width, size_t height, Rgba* to) = 0;
  /// Copies the depths, without the readings that have no confidence or, if asked, lie on an edge.
  virtual void keepTrusted(const DepthView& from, bool drop_edges, void* to) = 0;
  /// Counts the kept points, gets their memory from `allocate_for`, and copies them in order.
  virtual void packPoints(const PointSource& from,
                          const std::function<PackedPoints(size_t kept)>& allocate_for) = 0;
};

/// What the library needs of a GPU back end beyond fusion. Its work is queued in order with the
/// back end's own. One thread at a time may use it, while the result of enter() lives.
class DeviceAccess : public Packer {
 public:
  enum class Place : uint8_t { kHost, kThisGpu, kOtherGpu, kManaged };

  /// Makes the GPU current, and puts the thread's own choice back when the result goes.
  [[nodiscard]] virtual std::shared_ptr<void> enter() = 0;
  [[nodiscard]] virtual Place placeOf(const void* byte) = 0;
  virtual void waitFor(CUstream_st* stream) = 0;
  /// Waits for what was queued here.
  virtual void finish() = 0;

  /// Each run must start on a multiple of 8 and have LongHash::kLeastBytes.
  [[nodiscard]] virtual std::vector<HashLanes> hash(const LongHash& rule,
                                                    std::span<const ByteRun> runs) = 0;
  virtual void copyToHost(ByteRun from, void* to) = 0;

  /// These four need Backend::finish() first. `take` gets the blocks in key order.
  virtual void summarize(const LongHash& rule, BlockKey anchor, const SummaryTaker& take) = 0;
  virtual void sample(const SampleGrid& grid, const SampleBatch& batch, bool on_device) = 0;
  [[nodiscard]] virtual DeviceView view(const SampleGrid& grid) = 0;
  /// `take` gets those of the blocks that have a crossed cell.
  virtual void findSurface(std::span<const PackedKey> keys, const MeshRule& rule,
                           const SurfaceTaker& take) = 0;
};

}  // namespace tsdf
