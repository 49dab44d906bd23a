#include "cli/reporting.h"
#include "core/volume_sum.h"
#include "io/volume_file.h"

namespace tsdf {
namespace {

VolumeFile openPart(const Path& path, Console& console) {
  VolumeFile file(path);
  for (const LayerInfo& layer : file.unknownLayers()) {
    if ((layer.flags & LayerInfo::kAdditive) == 0) continue;
    console.warn(concat(path, ": the layer '", layer.name,
                        "' is left out. Merge with a newer tsdf_fuse to keep it."));
  }
  return file;
}

ExitStatus run(const Arguments& arguments, Console& console) {
  StageTimes times;
  const std::optional<Path> output = arguments.options.path("output");
  if (!output) throw InputError("merge needs a file to write. Add -o VOLUME.");
  requireWritable(*output);

  const std::vector<Path>& paths = arguments.paths;
  VolumeHeader header;
  std::string name = toText(paths[0]);
  std::vector<std::unique_ptr<BlockStream>> added;
  for (const Path& path : paths) {
    const VolumeFile file = openPart(path, console);
    if (added.empty()) {
      header = file.header();
    } else {
      addHeader(header, name, file.header(), toText(path), console.observer().warn);
      name = concat("the sum of ", paths[0], " to ", path);
    }
    added.push_back(file.blocks());
  }
  std::unique_ptr<BlockStream> blocks = sumOfBlocks(std::move(added));
  for (const Path& path : arguments.options.paths("subtract")) {
    const VolumeFile file = openPart(path, console);
    subtractHeader(header, name, file.header(), toText(path));
    blocks = differenceOfBlocks(std::move(blocks), file.blocks());
  }
  const VolumeSummary summary = writeVolume(*output, header, *blocks);
  times.end("merge");

  Report report;
  report.line("frames", groupedText(header.frameCount()));
  report.set("frames", header.frameCount());
  reportSettings(header, report);
  reportContent(summary, report);
  report.line("volume", toText(*output));
  report.set("volume", *output);
  times.report(report);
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
             {"subtract", "FILE", "take this volume's frames out; may be repeated", 0, true}}}},
          run};
}

}  // namespace tsdf
