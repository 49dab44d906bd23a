#include "core/sparse_volume.h"

#include <utility>

#include "core/mesher.h"
#include "core/settings.h"
#include "core/summary.h"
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
