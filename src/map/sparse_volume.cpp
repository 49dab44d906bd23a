#include "map/sparse_volume.h"

#include <utility>

#include "blocks/stream_adapters.h"
#include "blocks/summary.h"
#include "blocks/volume_sum.h"
#include "frames/settings.h"
#include "map/host_spill.h"
#include "mesh/mesher.h"
#include "rules/scan_samples.h"

namespace tsdf {
namespace {

Double3 sensorPosition(const DepthFrame& frame) { return frame.world_from_camera.translation_m; }

Double3 sensorPosition(const ScanFrame& scan) { return scan.world_from_sensor.translation_m; }

uint64_t mostWeightAdded(const DepthView& /*view*/) { return kFullWeight; }

/// Only the surfels of the half-voxel cells within reach of a voxel add to it.
uint64_t mostWeightAdded(const ScanView& view) {
  const auto cells = static_cast<uint64_t>(4 * (std::max(view.truncation_voxels, 2.0F) + 1) + 2);
  return kFullWeight + kSurfelWeight * std::min<uint64_t>(cells * cells * cells, view.count);
}

uint64_t heaviestIn(BlockStream& blocks) {
  uint64_t weight = 0;
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {})
    weight = std::max(weight, heaviestWeight(chunk.blocks));
  return weight;
}

void requireWithinReach(std::span<const BlockView> blocks, BlockKey anchor, double voxel_size_m) {
  if (areWithinReach(blocks, anchor)) return;
  throw InputError(concat("the volume's parts lie more than ",
                          kKeyReach * kBlockSide * voxel_size_m,
                          " m apart, which is too far to hold in memory. Keep them apart."));
}

/// The least that makes a block count as stored.
constexpr std::array<Voxel, kBlockVoxels> kStandIn = {makeVoxel(0, 1)};

}  // namespace

SparseVolume::SparseVolume(const VolumeSettings& settings, std::unique_ptr<Backend> backend,
                           uint32_t weight_limit)
    : backend_(std::move(backend)), weight_limit_(weight_limit) {
  header_.settings = validated(settings);
}

void SparseVolume::integrate(std::span<const DepthFrame> frames, Pass pass) {
  integrateFrames(frames, pass);
}

void SparseVolume::integrate(std::span<const ScanFrame> scans, Pass pass) {
  integrateFrames(scans, pass);
}

template <typename Frame>
void SparseVolume::integrateFrames(std::span<const Frame> frames, Pass pass) {
  if (frames.empty()) return;
  const VolumeSettings& settings = header_.settings;
  const BlockKey anchor =
      anchor_ ? *anchor_ : blockAt(sensorPosition(frames[0]), settings.voxel_size_m);
  std::vector<decltype(makeView(frames[0], settings, anchor))> views;
  std::vector<FrameRecord> records;
  for (const Frame& frame : frames) {
    views.push_back(makeView(frame, settings, anchor));
    records.push_back(FrameRecord::of(frame));
  }
  if (pass == Pass::kRemove) requireFused(records);
  anchorAt(anchor);

  size_t done = 0;
  const auto integrate_up_to = [&](size_t end) {
    backend_->integrate(std::span(std::as_const(views)).subspan(done, end - done), pass);
    for (; done < end; ++done) record(records[done], pass);
  };
  for (size_t i = 0; i < views.size() && pass != Pass::kRemove; ++i) {
    const uint64_t weight = mostWeightAdded(views[i]);
    if (weight_bound_ + weight > weight_limit_) {
      integrate_up_to(i);
      requireRoomFor(weight);
    }
    weight_bound_ += weight;
  }
  integrate_up_to(views.size());
}

void SparseVolume::add(const VolumeHeader& header, BlockStream& blocks) {
  VolumeHeader total = header_;
  addHeader(total, "the volume", header, "the volume to add", [](const Message&) {});
  const double voxel_size_m = header_.settings.voxel_size_m;
  if (!anchor_ && !header.ledger.empty()) {
    // A sensor lies amid the blocks, and the first block at their edge.
    anchorAt(blockAt(header.ledger.begin()->first.pose().translation_m, voxel_size_m));
  }
  // No block comes twice in a stream, so the weights of its chunks do not add up.
  uint64_t bound_before = weight_bound_;
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
    const BlockKey anchor = anchorAt(chunk.blocks.front().key);
    requireWithinReach(chunk.blocks, anchor, voxel_size_m);
    const uint64_t weight = heaviestWeight(chunk.blocks);
    if (bound_before > 0 && bound_before + weight > weight_limit_) {
      requireRoomFor(weight);
      bound_before = weight_bound_;
    }
    weight_bound_ = std::max(weight_bound_, bound_before + weight);
    backend_->add(chunk.blocks, anchor);
  }
  header_ = std::move(total);
}

void SparseVolume::clear() {
  backend_->clear();
  header_ = {header_.settings, false, {}};
  anchor_.reset();
  weight_bound_ = 0;
  backend_->limit({});
  room_ = nullptr;
  spill_ = nullptr;
  stand_ins_.clear();
}

void SparseVolume::spillInto(std::shared_ptr<Spill> spill, FreeBytesRule room, Ledger ledger) {
  clear();
  spill_ = std::move(spill);
  room_ = std::move(room);
  header_.ledger = std::move(ledger);
  weight_bound_ = spill_->weightBound();
}

BlockKey SparseVolume::anchorAt(BlockKey key) {
  if (anchor_) return *anchor_;
  anchor_ = key;
  if (spill_)
    backend_->limit({room_, [spill = spill_](BlockStream& blocks) { spill->take(blocks); }, key});
  return key;
}

bool SparseVolume::hasSpilled() const {
  backend_->finish();
  return spill_ && !spill_->empty();
}

void SparseVolume::flush() {
  std::unique_ptr<BlockStream> held = backend_->blocks(anchor_.value_or(BlockKey{}));
  if (!stand_ins_.empty())
    held = differenceOfBlocks(std::move(held), streamOfViews(std::exchange(stand_ins_, {})));
  spill_->take(*held);
  held.reset();
  backend_->clear();
  spill_->flush();
}

size_t SparseVolume::standInFor(std::span<const BlockKey> keys) {
  const BlockKey anchor = anchorAt(keys.front());
  for (const BlockKey key : keys.first(backend_->reserve(keys.size())))
    stand_ins_.push_back({key, kStandIn.data(), nullptr});
  requireWithinReach(stand_ins_, anchor, header_.settings.voxel_size_m);
  std::ranges::sort(stand_ins_, std::less(), &BlockView::key);
  backend_->add(stand_ins_, anchor);
  // Or the bound would grow by all frames for each piece.
  weight_bound_ = std::min(weight_bound_, spill_->weightBound()) + 1;
  return stand_ins_.size();
}

void SparseVolume::requireFused(std::span<const FrameRecord> records) const {
  if (header_.carved) {
    throw InputError(
        "a carved volume is no longer a sum of frames, so none can be removed. Fuse the frames "
        "that you want again.");
  }
  Ledger wanted;
  for (const FrameRecord& frame : records) {
    const auto held = header_.ledger.find(frame);
    if (held == header_.ledger.end() || held->second < ++wanted[frame]) {
      throw InputError(
          "the frame to remove is not in the volume. Pass the same data, colours, pose, camera and "
          "range "
          "as when it was fused.");
    }
  }
}

void SparseVolume::record(const FrameRecord& frame, Pass pass) {
  if (pass == Pass::kCarve) header_.carved = true;
  if (pass == Pass::kAdd) ++header_.ledger[frame];
  if (pass == Pass::kRemove && --header_.ledger[frame] == 0) header_.ledger.erase(frame);
}

void SparseVolume::requireRoomFor(uint64_t weight) {
  weight_bound_ = heaviestIn(*backend_->blocks(anchor_.value_or(BlockKey{})));
  if (hasSpilled()) {
    weight_bound_ += spill_->weightBound();
    if (weight_bound_ + weight > weight_limit_) weight_bound_ = heaviestIn(*blocks());
  }
  if (weight_bound_ + weight > weight_limit_) {
    throw WeightOverflow(
        concat("a voxel holds ", groupedText(weight_bound_ / kFullWeight),
               " observations, and another frame could overflow it. The volume keeps the ",
               countText(header_.frameCount(), "frame"),
               " fused so far. Use fewer, such as every tenth."));
  }
}

std::unique_ptr<BlockStream> SparseVolume::blocks() const {
  return blocksWithSpill(*backend_, anchor_.value_or(BlockKey{}), spill_.get());
}

PendingMesh SparseVolume::mesh(double min_weight, size_t host_bytes) const {
  if (hasSpilled()) return nullptr;
  return backend_->mesh(anchor_.value_or(BlockKey{}), meshRule(header_.settings, min_weight),
                        host_bytes);
}

}  // namespace tsdf
