#include "api/volume_state.h"
#include "pipeline/call.h"
#include "pipeline/fusion/resume.h"
#include "pipeline/reporting.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/blocks/volume_sum.h"
#include "volume/store/block_runs.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

/// Adds the file's blocks to `all_blocks`.
VolumeHeader headerOf(const Path& path, uint64_t& all_blocks, Call& call) {
  const VolumeFile file(path);
  all_blocks += file.blockCount();
  for (const LayerInfo& layer : file.unknownLayers()) {
    if ((layer.flags & LayerInfo::kAdditive) == 0) continue;
    call.warn(concat(path, ": the layer '", layer.name,
                     "' is left out. Merge with a newer tsdf_fuse to keep it."));
  }
  return file.header();
}

/// A few files are read side by side. More would take too much memory, or too many open files, and
/// are copied one by one to the scratch folder, where they are added in the same way.
std::unique_ptr<BlockStream> sumOfFiles(const std::vector<Path>& paths, size_t free_bytes,
                                        const Path& scratch, const Counter& count) {
  const auto blocks_of = [&](const Path& path) {
    return counted(VolumeFile(path).blocks(), count);
  };
  if (paths.size() <= std::clamp<size_t>(free_bytes / streamBytes(), 1, 64)) {
    std::vector<std::unique_ptr<BlockStream>> streams;
    streams.reserve(paths.size());
    for (const Path& path : paths) streams.push_back(blocks_of(path));
    return sumOfBlocks(std::move(streams));
  }
  const auto runs = BlockRuns::scratchIn(scratch);
  for (const Path& path : paths) runs->add(*blocks_of(path));
  return runs->blocks();
}

void writeSum(const std::vector<Path>& paths, const MergeOptions& options, Call& call) {
  Report& report = call.report;
  if (paths.empty()) throw InputError("there is no volume to merge. Name some.");
  if (options.volume.empty()) throw InputError("merge needs a file to write. Add -o VOLUME.");
  checkOutput(volumeOutput(options.volume), inputsOf(options, {}));
  const Path scratch = scratchFor(options, options.volume);

  const std::vector<Path>& subtracted = options.subtract;
  std::vector<Path> inputs = paths;
  inputs.insert(inputs.end(), subtracted.begin(), subtracted.end());
  const std::optional<DiskFile> lock = lockForUpdate(options.volume, inputs);
  uint64_t all_blocks = 0;
  VolumeHeader header = headerOf(paths[0], all_blocks, call);
  std::string name = toText(paths[0]);
  for (const Path& path : std::span(paths).subspan(1)) {
    addHeader(header, name, headerOf(path, all_blocks, call), toText(path), call.observer.warn);
    name = concat("the sum of ", paths[0], " to ", path);
  }
  for (const Path& path : subtracted)
    subtractHeader(header, name, headerOf(path, all_blocks, call), toText(path));
  const Counter count = call.observer.count("merging", all_blocks);

  const size_t free_bytes = call.memory.freeBytes() / (subtracted.empty() ? 1 : 2);
  std::unique_ptr<BlockStream> blocks = sumOfFiles(paths, free_bytes, scratch, count);
  if (!subtracted.empty())
    blocks =
        differenceOfBlocks(std::move(blocks), sumOfFiles(subtracted, free_bytes, scratch, count));
  const VolumeSummary summary = writeVolume(options.volume, header, *blocks);
  report.endStage("merge");

  report.line("frames", groupedText(header.frameCount()));
  report.set("frames", header.frameCount());
  reportSettings(header, report);
  reportContent(summary, report);
  report.line("volume", toText(options.volume));
  report.setPath("volume", options.volume);
  report.addTimes();
}

/// A file's blocks are loaded for the time of the call.
void withVolume(const VolumeOrFile& given, const VolumeBudget& budget,
                const std::function<void(const Volume&)>& use) {
  given.value != nullptr ? use(*given.value)
                         : use(Volume::load(given.file, BackendKind::kCpu, budget));
}

}  // namespace

Summary mergeFiles(const Paths& volumes, MergeOptions options, const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    writeSum(volumes, options, call);
    return call.summary();
  });
}

Volume merge(const std::vector<VolumeOrFile>& volumes, const std::vector<VolumeOrFile>& subtracted,
             const RunOptions& options, const RunObserver& observer) {
  MergeOptions checked;
  static_cast<RunOptions&>(checked) = options;
  return perform(checked, observer, [&](Call& call) {
    if (volumes.empty())
      throw InputError("volumes: the list is empty. Pass some volumes or paths.");
    const VolumeBudget budget{checked.memory_bytes, checked.gpu_memory_bytes, checked.scratch};
    std::optional<Volume> total;
    for (size_t i = 0; i < volumes.size() + subtracted.size(); ++i) {
      call.observer.progress("merging", i, volumes.size() + subtracted.size());
      const bool adds = i < volumes.size();
      withVolume(adds ? volumes[i] : subtracted[i - volumes.size()], budget,
                 [&](const Volume& part) {
                   if (!total) total.emplace(part.settings(), checked.backend, budget);
                   adds ? addVolume(*total, part, call.observer) : total->subtract(part);
                 });
    }
    return std::move(total).value();  // NOLINT(bugprone-unchecked-optional-access)
  });
}

}  // namespace tsdf
