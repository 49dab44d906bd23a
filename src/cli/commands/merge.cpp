#include "blocks/stream_adapters.h"
#include "blocks/volume_sum.h"
#include "cli/machine_options.h"
#include "cli/reporting.h"
#include "cli/volume_lock.h"
#include "store/block_runs.h"
#include "store/volume_file.h"

namespace tsdf {
namespace {

VolumeHeader headerOf(const Path& path, Console& console) {
  const VolumeFile file(path);
  for (const LayerInfo& layer : file.unknownLayers()) {
    if ((layer.flags & LayerInfo::kAdditive) == 0) continue;
    console.warn(concat(path, ": the layer '", layer.name,
                        "' is left out. Merge with a newer tsdf_fuse to keep it."));
  }
  return file.header();
}

/// A few files are read side by side. More would take too much memory, or too many open files, and
/// are copied one by one to the scratch folder, where they are added in the same way.
std::unique_ptr<BlockStream> sumOfFiles(const std::vector<Path>& paths, size_t free_bytes,
                                        const Path& scratch) {
  if (paths.size() <= std::clamp<size_t>(free_bytes / streamBytes(), 1, 64)) {
    std::vector<std::unique_ptr<BlockStream>> streams;
    streams.reserve(paths.size());
    for (const Path& path : paths) streams.push_back(VolumeFile(path).blocks());
    return sumOfBlocks(std::move(streams));
  }
  const auto runs = BlockRuns::scratchIn(scratch);
  for (const Path& path : paths) runs->add(*VolumeFile(path).blocks());
  return runs->blocks();
}

ExitStatus runMerge(const Arguments& arguments, Console& console) {
  Report report;
  const std::optional<Path> output = arguments.options.path("output");
  if (!output) throw InputError("merge needs a file to write. Add -o VOLUME.");
  checkOutput(volumeOutput(*output), arguments.options.paths("config"));
  const Path scratch = readScratch(arguments.options, *output);

  const std::vector<Path>& paths = arguments.paths;
  const std::vector<Path> subtracted = arguments.options.paths("subtract");
  std::vector<Path> inputs = paths;
  inputs.insert(inputs.end(), subtracted.begin(), subtracted.end());
  const std::optional<DiskFile> lock = lockForUpdate(*output, inputs);
  VolumeHeader header = headerOf(paths[0], console);
  std::string name = toText(paths[0]);
  for (const Path& path : std::span(paths).subspan(1)) {
    addHeader(header, name, headerOf(path, console), toText(path), console.observer().warn);
    name = concat("the sum of ", paths[0], " to ", path);
  }
  for (const Path& path : subtracted)
    subtractHeader(header, name, headerOf(path, console), toText(path));
  console.showWarnings();

  const size_t free_bytes = arguments.memory.freeBytes() / (subtracted.empty() ? 1 : 2);
  std::unique_ptr<BlockStream> blocks = sumOfFiles(paths, free_bytes, scratch);
  if (!subtracted.empty())
    blocks = differenceOfBlocks(std::move(blocks), sumOfFiles(subtracted, free_bytes, scratch));
  const VolumeSummary summary = writeVolume(*output, header, *blocks);
  report.endStage("merge");

  report.line("frames", groupedText(header.frameCount()));
  report.set("frames", header.frameCount());
  reportSettings(header, report);
  reportContent(summary, report);
  report.line("volume", toText(*output));
  report.setPath("volume", *output);
  report.addTimes();
  console.print(report);
  return kDone;
}

}  // namespace

Command mergeCommand() {
  return {"merge",
          "VOLUME... [--subtract VOLUME] -o VOLUME",
          "Add volumes, or take one out of another. Both are exact.",
          "  tsdf_fuse merge monday.tsdf tuesday.tsdf -o week.tsdf\n"
          "  tsdf_fuse merge week.tsdf --subtract monday.tsdf -o week.tsdf\n",
          1,
          SIZE_MAX,
          {{"Merging",
            {{"output", "FILE", "the result; it may be one of the inputs", 'o'},
             {"subtract", "FILE", "take this volume's frames out; may be repeated", 0, true},
             kScratchOption}}},
          runMerge};
}

}  // namespace tsdf
