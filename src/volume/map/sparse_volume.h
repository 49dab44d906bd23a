#pragma once

#include <optional>

#include "rules/backend/backend.h"
#include "volume/blocks/spill.h"
#include "volume/blocks/volume_sum.h"
#include "volume/frames/ledger.h"

namespace tsdf {

/// A moment in a volume's history.
struct ChangeMark {
  uint64_t batch = 0;
  uint64_t erasures = 0;
};

/// Keys from the volume's centre(), in any order. A block in both was erased and then written anew.
struct BlockChanges {
  std::vector<PackedKey> erased;
  std::vector<PackedKey> written;
};

/// The sums of a volume and their ledger, wherever the blocks lie: in a back end, or spilled. It
/// holds all that is the same for every back end. One thread at a time may use it.
///
/// If a change fails midway, the sums no longer match the ledger. The volume is then torn, and
/// throws ResourceError until clear().
class SparseVolume {
 public:
  /// `weight_limit` is the most weight that a voxel may reach.
  SparseVolume(const VolumeSettings& settings, std::unique_ptr<Backend> backend,
               uint32_t weight_limit = kMaxWeight);

  /// Returns once the frames may be changed. If one is not valid it throws InputError and changes
  /// nothing. Before a frame that could overflow a voxel it throws WeightOverflow, and the volume
  /// holds the frames that the ledger lists. Pass::kRemove frees the blocks that it empties.
  void integrate(std::span<const DepthFrame> frames, Pass pass = Pass::kAdd);
  void integrate(std::span<const ScanFrame> scans, Pass pass = Pass::kAdd);
  /// Waits for work that a GPU has yet to do.
  void finish() const;
  /// Adds another volume's sums and ledger. Throws InputError unless the settings agree.
  void add(const VolumeHeader& header, BlockStream& blocks);
  /// Takes them out again. Throws InputError unless this holds all of the other's frames. It needs
  /// a spill.
  void subtract(const VolumeHeader& header, const BlockSource& blocks);
  /// Applies the rule, whose box is from centre(), and frees the blocks that it empties. The ledger
  /// keeps only counts from then on. If the sensor has gone far, the anchor follows it.
  void forget(const ForgetRule& rule);
  /// Drops all frames, and any spill and limit. It keeps the settings.
  void clear();

  /// Clears the volume. From then on it is what `spill` holds, which are the frames of `ledger`,
  /// and its back end spills there when `free_bytes` run out.
  void spillInto(std::shared_ptr<Spill> spill, FreeBytesRule free_bytes, Ledger ledger = {});
  /// Moves all blocks to the disk. If that fails, they stay where they were.
  void flush();
  /// Brings spilled blocks back, as far as they fit.
  void reload();
  /// After flush(): lets Pass::kCarve reach the first of these stored blocks, as many as fit, until
  /// the next flush(). Returns how many. Placeholders stand for them, so no sum is read back.
  size_t carveOnly(std::span<const BlockKey> keys);

  [[nodiscard]] const VolumeHeader& header() const { return header_; }
  /// For frames whose blocks are added apart from their ledger.
  [[nodiscard]] VolumeHeader& header() { return header_; }
  [[nodiscard]] Backend& backend() const { return *backend_; }
  /// The block that the back end's keys are relative to. The first frame sets it.
  [[nodiscard]] std::optional<BlockKey> anchor() const { return anchor_; }
  /// The anchor, or else the block of a sensor in the ledger, which lies amid the stored blocks.
  [[nodiscard]] std::optional<BlockKey> centre() const;
  void requireWhole() const;
  /// These two are as of the last finish(), and any thread may call them.
  [[nodiscard]] bool holdsSpilledBlocks() const { return spill_ && !spill_->empty(); }
  [[nodiscard]] size_t hostBytes() const;
  [[nodiscard]] bool hasSpilled() const;
  [[nodiscard]] bool isEmpty() const { return !hasSpilled() && backend_->isEmpty(); }

  /// All blocks, or if `keys` is not null those among them. The stream is valid until the
  /// volume changes.
  [[nodiscard]] std::unique_ptr<BlockStream> blocks(const BlockKeys* keys = nullptr) const;
  [[nodiscard]] ChangeMark mark() const;
  /// The blocks that were added to or erased since the mark. Returns nothing if any block may have
  /// been: after a spill or clear(), or after so many erasures that the oldest were forgotten.
  [[nodiscard]] std::optional<BlockChanges> changedSince(ChangeMark mark) const;
  /// All blocks' keys, as those are. Throws InputError if a spilled block is out of reach.
  [[nodiscard]] std::vector<PackedKey> keys() const;
  /// By surfaceRule(). Null if blocks were spilled, or as for Backend::mesh().
  [[nodiscard]] PendingMesh mesh(double min_weight = 0, size_t host_bytes = SIZE_MAX,
                                 Crumbs crumbs = Crumbs::kKeep) const;

 private:
  /// The latest keys that were erased. `forgotten` counts those before them.
  struct Erasures {
    std::vector<PackedKey> keys;
    uint64_t forgotten = 0;

    void forgetAll() { forgotten += std::exchange(keys, {}).size() + 1; }
  };

  template <typename Frame>
  void integrateFrames(std::span<const Frame> frames, Pass pass);
  template <typename View>
  void removeViews(std::span<const View> views);
  /// Runs a change, and marks the volume as torn if that throws.
  void tearOnError(const std::function<void()>& change) const;
  void addBlocks(BlockStream& blocks);
  /// Moves the anchor to the latest sensor, if that is far from it and near all blocks.
  void followSensor();
  void eraseFromBackend(std::span<const PackedKey> keys);
  /// After flush(): empties the volume, and adds back what `edit` makes of its blocks. If that
  /// fails, the volume is as it was.
  void rewrite(
      const std::function<std::unique_ptr<BlockStream>(std::unique_ptr<BlockStream>)>& edit);
  /// Returns the anchor, which is `key` unless there was one.
  BlockKey anchorAt(BlockKey key);
  void requireFused(std::span<const FrameRecord> records) const;
  void record(const FrameRecord& frame, std::string_view label, Pass pass);
  /// Measures the heaviest voxel, and throws WeightOverflow unless it can take `weight` more.
  void requireWeightFits(uint64_t weight);

  VolumeHeader header_;
  std::unique_ptr<Backend> backend_;
  std::optional<BlockKey> anchor_;
  uint32_t weight_limit_;
  /// No voxel is heavier. This spares the kernels a check on every addition.
  uint64_t weight_bound_ = 0;
  /// The blocks that have not changed since `limited_batch_` are no heavier than `limited_weight_`.
  uint32_t limited_weight_ = kMaxWeight;
  uint64_t limited_batch_ = 0;
  mutable bool is_torn_ = false;
  std::shared_ptr<Spill> spill_;
  FreeBytesRule free_bytes_;
  std::vector<BlockView> placeholders_;
  /// The back end's limit shares it, since a spill forgets which blocks have changed.
  std::shared_ptr<Erasures> erasures_ = std::make_shared<Erasures>();
};

}  // namespace tsdf
