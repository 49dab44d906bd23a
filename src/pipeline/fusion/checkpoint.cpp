#include "pipeline/fusion/checkpoint.h"

#include "base/parallel.h"
#include "io/datasets/frame_loader.h"
#include "io/datasets/photo_pose.h"
#include "pipeline/options/option_tables.h"
#include "sensor/color_balance.h"
#include "sensor/fixed_parts.h"
#include "sensor/photo_rim.h"
#include "sensor/trajectory.h"

namespace tsdf {
namespace fs = std::filesystem;
namespace {

/// No release reads the checkpoints of another format, so any change to it needs only a new number.
constexpr std::string_view kSignature = "tsdf_fuse checkpoint 3";
constexpr const char* kState = "state";
constexpr const char* kLock = "lock";
constexpr std::string_view kBlocks = "blocks-";

Hash hashOf(ByteWriter& out) { return hashBytes(out.bytes().data(), out.bytes().size()); }

Hash hashOfSettings(const VolumeSettings& settings, size_t jobs, bool carve) {
  ByteWriter out;
  for (const Setting& setting : textsOf(settings, currentRules(settings)))
    out.putText(setting.value);
  out.put(uint64_t{jobs}, carve);
  return hashOf(out);
}

void putFile(const Path& file, ByteWriter& out) {
  std::error_code ignored;
  out.putText(toText(file));
  if (!file.empty()) out.put(fs::file_size(file, ignored), fs::last_write_time(file, ignored));
}

void putCamera(const Camera& camera, ByteWriter& out) {
  out.put(camera.intrinsics, camera.width, camera.height, camera.lens.fisheye, camera.lens.radial,
          camera.lens.radial_divisor, camera.lens.tangential);
}

Ledger ledgerOf(std::span<const FrameJob> jobs) {
  std::vector<std::optional<FrameRecord>> records(jobs.size());
  parallelForWithOrderedErrors(jobs.size(), [&](size_t i) {
    LoadedFrame loaded;
    loadFrame(jobs[i], loaded);
    if (!loaded.failure.empty()) return;
    records[i] = loaded.scan ? FrameRecord::of(loaded.scan->frame) : FrameRecord::of(loaded.frame);
  });
  Ledger ledger;
  for (const auto& record : records) {
    if (record) ++ledger[*record].times;
  }
  return ledger;
}

}  // namespace

void writeWithChecksum(const Path& path, ByteWriter& content) {
  OutputFile file(path);
  const Hash checksum = hashOf(content);
  file.write(&checksum, sizeof checksum);
  file.write(content.bytes());
  file.sync();
  file.commit();
}

std::optional<Bytes> readWithChecksum(const Path& path) {
  Bytes bytes = readFile(path, UINT64_MAX);
  if (bytes.size() < sizeof(Hash)) return std::nullopt;
  const auto checksum = ByteReader(bytes, {}).get<Hash>();
  bytes.erase(bytes.begin(), bytes.begin() + sizeof checksum);
  if (checksum != hashBytes(bytes.data(), bytes.size())) return std::nullopt;
  return bytes;
}

Hash hashOfInputs(const FusionPlan& plan, std::span<const FrameJob> jobs,
                  const FusionOptions& options) {
  std::vector<Hash> hashes(jobs.size());
  parallelFor(jobs.size(), 64, [&](size_t i) {
    const FrameSource& source = *jobs[i].source;
    ByteWriter out;
    out.put(jobs[i].worldFromSensor(), jobs[i].range, jobs[i].noise_m, jobs[i].depth_scale,
            jobs[i].color, source.time_s.value_or(0), source.video_frame.value_or(0));
    putCamera(source.camera, out);
    out.put(colorFromDepth(jobs[i]));
    if (const auto& correction = jobs[i].color_correction) {
      out.put(correction->gains, correction->shoulder);
      out.putList(correction->outvoted);
    }
    for (const Path& file : {source.file, source.color, source.mask, source.confidence})
      putFile(file, out);
    hashes[i] = hashOf(out);
  });
  ByteWriter out;
  out.put(hashBytes(hashes.data(), hashes.size() * sizeof(Hash)));
  for (DatasetInput input : options.inputs) {
    for (const OptionGroup& group : inputRows(input.dataset)) {
      for (const Option& option : group.options) out.putText(textOf(option));
    }
  }
  for (const auto& dataset : plan.datasets) {
    out.put(dataset->units_per_m, dataset->mounting.bodyFromSensor());
    for (const Path& file : dataset->files->containers()) putFile(file, out);
    if (dataset->fixed_parts) {
      for (const float reach_m : dataset->fixed_parts->reaches_m) out.put(reach_m);
    }
    if (dataset->photo_rim) out.putList(dataset->photo_rim->runs);
    if (dataset->timeline) {
      for (const auto& [time_s, pose] : dataset->timeline->poses()) out.put(time_s, pose);
    }
    putCamera(dataset->color_camera.value_or(Camera{}), out);
  }
  return hashOf(out);
}

Checkpoint::Checkpoint(const Path& folder, const FusionPlan& plan, std::span<const FrameJob> jobs,
                       const FusionOptions& options)
    : folder_(folder),
      interval_s_(options.checkpoint_interval_s),
      settings_(hashOfSettings(plan.settings, jobs.size(), options.carve)),
      inputs_(hashOfInputs(plan, jobs, options)) {
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) throwWriteError(folder, error.default_error_condition().value());
  lock_ = std::make_unique<DiskFile>(folder / kLock);
  if (!lock_->lock()) {
    throw InputError(
        concat(folder, ": another run is using this checkpoint. Wait for it, or end it."));
  }
  if (fs::exists(folder / kState)) {
    read(jobs);
  } else {
    makeRuns({});
  }
  removeStrays(saved_file_);
}

Checkpoint::~Checkpoint() {
  runs_.reset();
  removeStrays(saved_file_);
  std::error_code ignored;
  if (saved_file_ > 0) fs::resize_file(blocksPath(saved_file_), saved_bytes_, ignored);
  if (fs::exists(folder_ / kState, ignored)) return;
  lock_.reset();
  fs::remove(folder_ / kLock, ignored);
  // This removes the folder only if it is empty.
  fs::remove(folder_, ignored);
}

void Checkpoint::read(std::span<const FrameJob> jobs) {
  const auto unusable = [&](const char* reason) {
    return concat(folder_, ": ", reason, ". To start again, delete that folder.");
  };
  const std::optional<Bytes> bytes = readWithChecksum(folder_ / kState);
  const std::string damaged = unusable("the checkpoint is damaged");
  if (!bytes) throw InputError(damaged);
  ByteReader in(*bytes, damaged);
  if (in.getText() != kSignature)
    throw InputError(unusable("the checkpoint is of another release, which can finish its run"));
  const bool same_settings = in.get<Hash>() == settings_;
  const bool same_inputs = in.get<Hash>() == inputs_;
  newest_file_ = saved_file_ = in.get<uint64_t>();
  auto runs = in.getList<Run>();
  state_.carving.blocks_done = in.get<uint64_t>();
  state_.carving.begun = in.getList<CarvingProgress::Stretch>();
  state_.counts.add(in);
  addLedger(in, ledger_);
  // Files that were only moved or copied still give the frames that were fused.
  if (!same_settings ||
      (!same_inputs && ledgerOf(jobs.first(state_.counts.frames_done)) != ledger_)) {
    throw InputError(unusable(
        "the checkpoint is of other frames or settings. To go on, run the command that made it"));
  }
  makeRuns(std::move(runs));
  saved_bytes_ = runs_->bytes();
  if (saved_bytes_ > 0 && fs::file_size(blocksPath(saved_file_)) < saved_bytes_)
    throw InputError(damaged);
}

void Checkpoint::makeRuns(std::vector<Run> runs) {
  const auto make_file = [this] {
    removeStrays(newest_file_);
    return std::make_shared<DiskFile>(blocksPath(++newest_file_));
  };
  auto file = saved_file_ > 0 ? std::make_shared<DiskFile>(blocksPath(saved_file_)) : nullptr;
  runs_ = std::make_shared<BlockRuns>(make_file, std::move(file), std::move(runs));
}

void Checkpoint::restore(RunState& state, Ledger& ledger) {
  state = std::move(state_);
  ledger = std::move(ledger_);
  since_saved_.lap();
}

void Checkpoint::save(const RunState& state, const Ledger& ledger) {
  if (runs_->file() != nullptr) runs_->file()->sync();
  ByteWriter out;
  out.putText(kSignature);
  out.put(settings_, inputs_, newest_file_);
  out.putList(runs_->runs());
  out.put(state.carving.blocks_done);
  out.putList(state.carving.begun);
  state.counts.write(out);
  writeLedger(ledger, out);

  writeWithChecksum(folder_ / kState, out);
  platform::syncFolder(folder_);
  saved_file_ = newest_file_;
  saved_bytes_ = runs_->bytes();
  removeStrays(saved_file_);
  since_saved_.lap();
}

void Checkpoint::discard() {
  fs::remove(folder_ / kState);
  fs::remove_all(folder_ / kFoundPosesFolder);
  saved_file_ = 0;
}

Path Checkpoint::blocksPath(uint64_t number) const { return folder_ / concat(kBlocks, number); }

void Checkpoint::removeStrays(uint64_t number) const {
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; !error && entry != end;
       entry.increment(error)) {
    const Path& path = entry->path();
    const bool is_ours = toText(path.filename()).starts_with(kBlocks) || isTemporaryPath(path);
    std::error_code ignored;
    if (is_ours && path != blocksPath(saved_file_) && path != blocksPath(number))
      fs::remove(path, ignored);
  }
}

}  // namespace tsdf
