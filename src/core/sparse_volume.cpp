#include "core/sparse_volume.h"

#include <utility>

#include "base/parallel.h"
#include "core/mesher.h"
#include "core/settings.h"
#include "core/summary.h"
#include "core/volume_sum.h"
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

uint64_t heaviestWeight(std::span<const BlockView> blocks) {
  std::vector<uint64_t> weights(blocks.size());
  parallelFor(blocks.size(), 32, [&](size_t at) {
    const BlockView& block = blocks[at];
    uint32_t weight = 0;
    uint32_t color_weight = 0;
    for (int i = 0; i < kBlockVoxels; ++i) weight = std::max(weight, weightOf(block.voxels[i]));
    for (int i = 0; i < kBlockVoxels && block.colors != nullptr; ++i) {
      color_weight = std::max(color_weight, block.colors[i].weight);
    }
    weights[at] = std::max<uint64_t>(weight, uint64_t{color_weight} * kWeightPerColorWeight);
  });
  return std::ranges::max(weights);
}

void requireWithinReach(std::span<const BlockView> blocks, BlockKey anchor, double voxel_size_m) {
  for (const BlockView& block : blocks) {
    const Double3 offset = block.key.as<double>() - anchor.as<double>();
    if (std::max({std::fabs(offset.x), std::fabs(offset.y), std::fabs(offset.z)}) + 2 >=
        kKeyReach) {
      throw InputError(concat("the volume's parts lie more than ",
                              kKeyReach * kBlockSide * voxel_size_m,
                              " m apart, which is too far to hold in memory. Keep them apart."));
    }
  }
}

}  // namespace

SparseVolume::SparseVolume(const VolumeSettings& settings, std::unique_ptr<Backend> backend,
                           uint32_t weight_limit)
    : backend_(std::move(backend)), weight_limit_(weight_limit) {
  header_.settings = completed(settings);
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
  anchor_ = anchor;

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
  addHeader(total, "the volume", header, "the volume to add", [](const std::string&) {});
  const double voxel_size_m = header_.settings.voxel_size_m;
  if (!anchor_ && !header.ledger.empty()) {
    // A sensor lies amid the blocks, and the first block at their edge.
    anchor_ = blockAt(header.ledger.begin()->first.pose().translation_m, voxel_size_m);
  }
  // No block comes twice in a stream, so the weights of its chunks do not add up.
  uint64_t bound_before = weight_bound_;
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
    if (!anchor_) anchor_ = chunk.blocks.front().key;
    requireWithinReach(chunk.blocks, *anchor_, voxel_size_m);
    const uint64_t weight = heaviestWeight(chunk.blocks);
    if (bound_before > 0 && bound_before + weight > weight_limit_) {
      requireRoomFor(weight);
      bound_before = weight_bound_;
    }
    weight_bound_ = std::max(weight_bound_, bound_before + weight);
    backend_->add(chunk.blocks, *anchor_);
  }
  header_ = std::move(total);
}

void SparseVolume::clear() {
  backend_->clear();
  header_ = {header_.settings, false, {}};
  anchor_.reset();
  weight_bound_ = 0;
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
          "the frame to remove is not in the volume. Pass the same data, pose, camera and range "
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
  const VolumeSummary summary = summarize(*blocks(), header_.settings);
  weight_bound_ = std::max(summary.max_weight, summary.max_color_weight * kWeightPerColorWeight);
  if (weight_bound_ + weight > weight_limit_) {
    throw WeightOverflow(
        concat("a voxel holds ", groupedText(weight_bound_ / kFullWeight),
               " observations, and another frame could overflow it. The volume keeps the ",
               countText(header_.frameCount(), "frame"),
               " fused so far. Use fewer, as in --frames ::10."));
  }
}

std::unique_ptr<BlockStream> SparseVolume::blocks() const {
  return backend_->blocks(anchor_.value_or(BlockKey{}));
}

PendingMesh SparseVolume::mesh(double min_weight) const {
  return backend_->mesh(anchor_.value_or(BlockKey{}), meshRule(header_.settings, min_weight));
}

}  // namespace tsdf
