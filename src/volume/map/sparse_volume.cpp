#include "volume/map/sparse_volume.h"

#include <tuple>
#include <utility>

#include "base/stopping.h"
#include "rules/scans/bridge_samples.h"
#include "rules/sensor_rule.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/blocks/summary.h"
#include "volume/blocks/volume_sum.h"
#include "volume/frames/settings.h"
#include "volume/map/host_spill.h"
#include "volume/mesh/mesher.h"

namespace tsdf {
namespace {

uint64_t mostWeightAdded(const DepthView& view) {
  return view.by_sensor ? SensorRule::kMostWeight : kFullWeight;
}

/// Only the surfels of the half-voxel cells within reach of a voxel add to it.
uint64_t mostWeightAdded(const ScanView& view) {
  const auto cells = static_cast<uint64_t>(4 * (std::max(view.truncation_voxels, 2.0F) + 1) + 2);
  const uint64_t near = std::min<uint64_t>(cells * cells * cells, view.count);
  if (view.along_rays) return kFullWeight + kSurfelWeight * near;
  // Only a plane has much weight, and it reaches no farther than its radius.
  constexpr uint64_t kPlaneCells = 4 * kSurfelRadiusVoxels + 2;
  uint64_t weight = near + kSurfelWeight * std::min(near, kPlaneCells * kPlaneCells * kPlaneCells);
  if (view.bridges) {
    // A leaf outweighs other surfels only within 1.1 voxels.
    constexpr uint64_t kLeafCells = 6;
    weight += kLeafCells * kLeafCells * kLeafCells * kLeafBoost * kSurfelWeight +
              kMostBridgesAtVoxel * kBridgeWeight;
  }
  return kFullWeight + surfelGain(view) * weight;
}

void addViews(const DepthFrame& frame, DepthView view, Pass pass, std::vector<DepthView>& views) {
  view.sensor.clears |= pass == Pass::kCarve;
  views.push_back(view);
  if (pass != Pass::kCarve) return;
  if (const std::optional<DepthView> far = viewPastRange(frame, view)) views.push_back(*far);
}

void addViews(const ScanFrame& /*scan*/, const ScanView& view, Pass pass,
              std::vector<ScanView>& views) {
  views.push_back(pass == Pass::kCarve ? withPointsPastRange(view) : view);
}

/// Gives a frame the noise that the ledger is to list. One that states none takes the default, but
/// is removed with whatever noise it was fused.
DepthFrame withNoise(DepthFrame frame, Pass pass, const VolumeHeader& header) {
  if (header.settings.weighting != Weighting::kSensor) {
    frame.noise_m = 0;
    return frame;
  }
  if (frame.noise_m != 0) return frame;
  // Records that differ only in their noise are neighbours, in rising order.
  FrameRecord record = FrameRecord::of(frame);
  frame.noise_m = defaultNoiseM(header.settings.voxel_size_m);
  if (pass != Pass::kRemove || header.ledger.contains(FrameRecord::of(frame))) return frame;
  if (const auto held = header.ledger.lower_bound(record); held != header.ledger.end()) {
    record.noise_m = held->first.noise_m;
    if (record == held->first) frame.noise_m = record.noise_m;
  }
  return frame;
}

ScanFrame withNoise(const ScanFrame& scan, Pass /*pass*/, const VolumeHeader& /*header*/) {
  return scan;
}

/// A back end weighs all frames of a batch or none. Weighing a plain frame changes no sum.
void weighAlike(std::span<DepthView> views) {
  if (std::ranges::none_of(views, &DepthView::weighted)) return;
  for (DepthView& view : views) view.weighted = true;
}

uint64_t heaviestIn(BlockStream& blocks) {
  uint64_t weight = 0;
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {})
    weight = std::max(weight, heaviestWeight(chunk.blocks));
  return weight;
}

void requireWithinReach(std::span<const BlockView> blocks, BlockKey anchor, double voxel_size_m) {
  const auto is_near = [&](const BlockView& block) { return isWithinReach(block.key, anchor); };
  if (std::ranges::all_of(blocks, is_near)) return;
  throw InputError(concat("the volume's parts lie more than ",
                          kKeyReach * kBlockSide * voxel_size_m,
                          " m apart, which is too far to hold in memory. Keep them apart."));
}

/// This is the least that makes a block count as stored.
constexpr std::array<Voxel, kBlockVoxels> kPlaceholder = {makeVoxel(0, 1)};

}  // namespace

SparseVolume::SparseVolume(const VolumeSettings& settings, std::unique_ptr<Backend> backend,
                           uint32_t weight_limit)
    : header_{validated(settings), false, {}},
      backend_(std::move(backend)),
      weight_limit_(weight_limit) {}

void SparseVolume::integrate(std::span<const DepthFrame> frames, Pass pass) {
  integrateFrames(frames, pass);
}

void SparseVolume::integrate(std::span<const ScanFrame> scans, Pass pass) {
  integrateFrames(scans, pass);
}

template <typename Frame>
void SparseVolume::integrateFrames(std::span<const Frame> frames, Pass pass) {
  if (frames.empty()) return;
  if (backend_->deviceAccess() == nullptr && std::ranges::any_of(frames, &Frame::on_device))
    throw InputError("the frame is in GPU memory, and the volume on the CPU. Copy it to the host.");
  header_.useCurrentRule(std::is_same_v<Frame, ScanFrame>);
  const VolumeSettings& settings = header_.settings;
  const BlockKey anchor =
      anchor_ ? *anchor_ : blockAt(frames[0].sensorPositionM(), settings.voxel_size_m);
  std::vector<decltype(makeView(frames[0], settings, anchor))> views;
  std::vector<FrameRecord> records;
  std::vector<std::string_view> labels;
  for (const Frame& given : frames) {
    const Frame frame = withNoise(given, pass, header_);
    addViews(frame, makeView(frame, settings, anchor), pass, views);
    records.resize(views.size(), FrameRecord::of(frame));
    labels.resize(views.size(), frame.label);
  }
  if constexpr (std::is_same_v<Frame, DepthFrame>) weighAlike(views);
  if (pass == Pass::kRemove) requireFused(records);
  anchorAt(anchor);
  if (pass == Pass::kRemove) {
    removeViews(std::span(std::as_const(views)));
    for (const FrameRecord& frame : records) record(frame, {}, pass);
    return;
  }

  size_t done = 0;
  const auto integrate_up_to = [&](size_t end) {
    tearOnError([&] {
      backend_->integrate(std::span(std::as_const(views)).subspan(done, end - done), pass);
      for (; done < end; ++done) record(records[done], labels[done], pass);
    });
  };
  for (size_t i = 0; i < views.size(); ++i) {
    const uint64_t weight = mostWeightAdded(views[i]);
    if (weight_bound_ + weight > weight_limit_) {
      integrate_up_to(i);
      requireWeightFits(weight);
    }
    weight_bound_ += weight;
  }
  integrate_up_to(views.size());
}

template <typename View>
void SparseVolume::removeViews(std::span<const View> views) {
  if (hasSpilled()) {
    // A spill holds no negative sums, so the frames are fused alone and taken from the whole.
    flush();
    rewrite([&](std::unique_ptr<BlockStream> all) {
      backend_->integrate(views, Pass::kAdd);
      flush();
      std::unique_ptr<BlockStream> removed = spill_->blocks();
      spill_->clear();
      return differenceOfBlocks(std::move(all), std::move(removed));
    });
    return;
  }
  tearOnError([&] {
    const uint64_t first_batch = backend_->nextBatch();
    backend_->integrate(views, Pass::kRemove);
    const std::vector<PackedKey> emptied = backend_->forget({}, first_batch);
    if (holdsSpilledBlocks())
      throw ResourceError("the GPU ran out of memory while frames were removed.");
    eraseFromBackend(emptied);
  });
}

void SparseVolume::tearOnError(const std::function<void()>& change) const {
  requireWhole();
  const StopScope to_the_end;
  try {
    change();
  } catch (...) {
    is_torn_ = true;
    throw;
  }
}

void SparseVolume::requireWhole() const {
  if (!is_torn_) return;
  throw ResourceError(
      "an earlier call failed midway, for want of memory, disk or GPU, so the volume's content "
      "cannot be trusted. Clear it, or load one that was saved.");
}

void SparseVolume::finish() const {
  tearOnError([this] { backend_->finish(); });
}

void SparseVolume::add(const VolumeHeader& header, BlockStream& blocks) {
  addHeader(header_, "the volume", header, "the volume to add", [](const Message&) {});
  tearOnError([&] { addBlocks(blocks); });
}

void SparseVolume::subtract(const VolumeHeader& header, const BlockSource& blocks) {
  VolumeHeader rest = header_;
  subtractHeader(rest, "the volume", header, "the volume to subtract");
  flush();
  rewrite([&](auto all) { return differenceOfBlocks(std::move(all), blocks()); });
  header_ = std::move(rest);
}

void SparseVolume::addBlocks(BlockStream& blocks) {
  addWithinWeightLimit(
      blocks, weight_bound_, weight_limit_, [this](uint64_t weight) { requireWeightFits(weight); },
      [this](std::span<const BlockView> chunk) {
        const BlockKey from = anchorAt(centre().value_or(chunk.front().key));
        requireWithinReach(chunk, from, header_.settings.voxel_size_m);
        backend_->add(chunk, from);
      });
}

void SparseVolume::forget(const ForgetRule& rule) {
  bool has_dropped = true;
  if (hasSpilled()) {
    flush();
    const BlockKey from = centre().value_or(BlockKey{});
    rewrite([&](auto all) { return afterForgetting(rule, from, std::move(all)); });
  } else {
    const bool only_limits = rule.kept_share == 1 && rule.box_use == ForgetRule::BoxUse::kNone;
    tearOnError([&] {
      const std::vector<PackedKey> emptied = backend_->forget(
          rule, only_limits && rule.most_weight >= limited_weight_ ? limited_batch_ : 0);
      eraseFromBackend(emptied);
      has_dropped = !emptied.empty();
    });
    if (only_limits)
      std::tie(limited_weight_, limited_batch_) =
          std::pair(rule.most_weight, backend_->nextBatch());
  }
  weight_bound_ = std::min<uint64_t>(
      static_cast<uint64_t>(static_cast<double>(weight_bound_) * rule.kept_share),
      rule.most_weight);
  header_.keepOnlyCounts();
  if (has_dropped) followSensor();
}

void SparseVolume::followSensor() {
  if (!spill_ || !anchor_ || header_.ledger.empty()) return;
  const BlockKey sensor =
      blockAt(header_.ledger.begin()->first.pose().translation_m, header_.settings.voxel_size_m);
  const auto is_near = [&, anchor = *anchor_](PackedKey key) {
    return maxMagnitude((anchor + unpackKey(key)).as<double>() - sensor.as<double>()) <
           kKeyReach / 4.0;
  };
  if (is_near(packKey({})) || !std::ranges::all_of(keys(), is_near)) return;
  flush();
  anchor_.reset();
  anchorAt(sensor);
  reload();
}

void SparseVolume::eraseFromBackend(std::span<const PackedKey> keys) {
  if (keys.empty()) return;
  backend_->erase(keys);
  // The list must not grow for as long as a window slides.
  constexpr ptrdiff_t kKeptKeys = 1 << 16;
  std::vector<PackedKey>& erased = erasures_->keys;
  if (std::ssize(erased) > 2 * kKeptKeys) {
    erasures_->forgotten += erased.size() - kKeptKeys;
    erased.erase(erased.begin(), erased.end() - kKeptKeys);
  }
  erased.insert(erased.end(), keys.begin(), keys.end());
}

void SparseVolume::clear() {
  is_torn_ = false;
  tearOnError([this] { backend_->clear(); });
  backend_->limit({});
  header_ = {header_.settings, false, {}};
  anchor_.reset();
  weight_bound_ = 0;
  free_bytes_ = nullptr;
  spill_ = nullptr;
  placeholders_.clear();
  erasures_->forgetAll();
}

void SparseVolume::spillInto(std::shared_ptr<Spill> spill, FreeBytesRule free_bytes,
                             Ledger ledger) {
  clear();
  spill_ = std::move(spill);
  free_bytes_ = std::move(free_bytes);
  header_.ledger = std::move(ledger);
  weight_bound_ = spill_->weightBound();
}

std::optional<BlockKey> SparseVolume::centre() const {
  if (anchor_ || header_.ledger.empty()) return anchor_;

  return blockAt(header_.ledger.begin()->first.pose().translation_m, header_.settings.voxel_size_m);
}

BlockKey SparseVolume::anchorAt(BlockKey key) {
  if (anchor_) return *anchor_;
  const auto spill = [spill = spill_, erasures = erasures_](BlockStream& blocks) {
    erasures->forgetAll();
    spill->add(blocks);
  };
  if (spill_) backend_->limit({free_bytes_, spill, key});
  anchor_ = key;
  return key;
}

bool SparseVolume::hasSpilled() const {
  finish();
  return holdsSpilledBlocks();
}

size_t SparseVolume::hostBytes() const {
  constexpr size_t kLedgerEntryBytes = sizeof(Ledger::value_type) + 80;
  return backend_->hostBytes() + (spill_ ? spill_->hostBytes() : 0) +
         header_.ledger.size() * kLedgerEntryBytes;
}

void SparseVolume::flush() {
  // Even reading may spill blocks, and a stop in the middle of that must not cost the volume.
  const StopScope to_the_end;
  finish();
  std::unique_ptr<BlockStream> held = backend_->blocks(anchor_.value_or(BlockKey{}), nullptr);
  if (!placeholders_.empty())
    held = differenceOfBlocks(std::move(held), streamOfViews(placeholders_));
  spill_->flush(*held);
  held.reset();
  placeholders_ = {};
  erasures_->forgetAll();
  tearOnError([this] { backend_->clear(); });
}

void SparseVolume::reload() {
  if (!hasSpilled()) return;
  flush();
  rewrite(std::identity());
}

void SparseVolume::rewrite(
    const std::function<std::unique_ptr<BlockStream>(std::unique_ptr<BlockStream>)>& edit) {
  std::unique_ptr<BlockStream> all = spill_->blocks();
  const std::function<void()> restore_spill = spill_->clear();
  const uint64_t weight_bound = std::exchange(weight_bound_, 0);
  try {
    tearOnError([&] { addBlocks(*edit(std::move(all))); });
    finish();
  } catch (...) {
    is_torn_ = false;
    tearOnError([this] { backend_->clear(); });
    restore_spill();
    weight_bound_ = weight_bound;
    throw;
  }
}

size_t SparseVolume::carveOnly(std::span<const BlockKey> keys) {
  const BlockKey from = anchorAt(keys.front());
  for (const BlockKey key : keys.first(backend_->reserve(keys.size())))
    placeholders_.push_back({key, kPlaceholder.data(), nullptr});
  requireWithinReach(placeholders_, from, header_.settings.voxel_size_m);
  std::ranges::sort(placeholders_, std::less(), &BlockView::key);
  tearOnError([&] { backend_->add(placeholders_, from); });
  // Start from the stored bound, or it would grow by all the frames for each piece.
  weight_bound_ = std::min(weight_bound_, spill_->weightBound()) + 1;
  return placeholders_.size();
}

void SparseVolume::requireFused(std::span<const FrameRecord> records) const {
  if (header_.carved) {
    throw InputError(
        "a volume that was carved or has forgotten is no longer a sum of frames, so none can be "
        "removed. Fuse the frames "
        "that you want again.");
  }
  Ledger wanted;
  for (const FrameRecord& frame : records) {
    const auto held = header_.ledger.find(frame);
    if (held == header_.ledger.end() || held->second.times < ++wanted[frame].times) {
      throw InputError(
          "the frame to remove is not in the volume. Pass the same data, colours, pose, camera, "
          "range and noise as when it was fused.");
    }
  }
}

void SparseVolume::record(const FrameRecord& frame, std::string_view label, Pass pass) {
  header_.versions.insert(programVersion());
  if (pass == Pass::kCarve) header_.carved = true;
  if (pass == Pass::kAdd) header_.addFrame(frame, label);
  if (pass == Pass::kRemove && --header_.ledger[frame].times == 0) header_.ledger.erase(frame);
}

void SparseVolume::requireWeightFits(uint64_t weight) {
  finish();
  weight_bound_ = heaviestIn(*backend_->blocks(anchor_.value_or(BlockKey{}), nullptr));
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

std::unique_ptr<BlockStream> SparseVolume::blocks(const BlockKeys* keys) const {
  finish();
  return blocksWithSpill(*backend_, anchor_.value_or(BlockKey{}), spill_.get(), keys);
}

ChangeMark SparseVolume::mark() const {
  finish();
  return {backend_->nextBatch(), erasures_->forgotten + erasures_->keys.size()};
}

std::optional<BlockChanges> SparseVolume::changedSince(ChangeMark mark) const {
  finish();
  if (mark.erasures < erasures_->forgotten) return std::nullopt;
  const std::vector<PackedKey>& erased = erasures_->keys;
  return BlockChanges{
      {erased.begin() + static_cast<ptrdiff_t>(mark.erasures - erasures_->forgotten), erased.end()},
      backend_->changedSince(mark.batch)};
}

std::vector<PackedKey> SparseVolume::keys() const {
  if (!hasSpilled()) return backend_->changedSince(0);
  const BlockKey from = centre().value_or(BlockKey{});
  const std::unique_ptr<BlockStream> all = blocks();
  std::vector<PackedKey> packed;
  for (BlockChunk chunk; !(chunk = all->next()).blocks.empty(); chunk = {}) {
    requireWithinReach(chunk.blocks, from, header_.settings.voxel_size_m);
    for (const BlockView& block : chunk.blocks) packed.push_back(packKey(block.key - from));
  }
  return packed;
}

PendingMesh SparseVolume::mesh(double min_weight, size_t host_bytes, Crumbs crumbs) const {
  if (hasSpilled()) return nullptr;
  return backend_->mesh(anchor_.value_or(BlockKey{}), surfaceRule(header_, min_weight, crumbs),
                        host_bytes);
}

}  // namespace tsdf
