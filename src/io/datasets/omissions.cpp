#include "io/datasets/omissions.h"

#include <algorithm>

namespace tsdf {
namespace {

/// Notes the frames whose part is empty, and returns their count. Returns 0 if all are.
size_t noteFramesWithout(Dataset& dataset, Path FrameSource::* part, std::string_view noun) {
  const auto lacks = [&](const FrameSource& frame) { return (frame.*part).empty(); };
  const auto count = static_cast<size_t>(std::ranges::count_if(dataset.frames, lacks));
  if (count == 0 || count == dataset.frames.size()) return 0;
  dataset.notes.push_back(concat("no ", noun, " for ", groupedText(count), " of ",
                                 countText(dataset.frames.size(), "frame"),
                                 count > 1 ? ", such as " : ": ",
                                 std::ranges::find_if(dataset.frames, lacks)->file.filename()));
  return count;
}

}  // namespace

void noteLackOfDepth(Dataset& dataset, const std::vector<std::string>& names,
                     std::string_view noun) {
  if (names.empty()) return;
  dataset.notes.push_back(concat("left out ", countText(names.size(), noun), " with no depth image",
                                 names.size() > 1 ? ", such as " : ": ", names[0]));
}

void noteUnusedFiles(Dataset& dataset, const std::vector<Path>& files, std::vector<Path> used,
                     std::string_view noun) {
  const auto text_of = [](const Path& file) -> const auto& { return file.native(); };
  std::ranges::sort(used, {}, text_of);
  std::vector<std::string> names;
  for (const Path& file : files) {
    if (!std::ranges::binary_search(used, file.native(), {}, text_of))
      names.push_back(toText(file.filename()));
  }
  noteLackOfDepth(dataset, names, noun);
}

void noteUnusedFiles(Dataset& dataset, const std::vector<Path>& files, Path FrameSource::* part) {
  std::vector<Path> used;
  used.reserve(dataset.frames.size());
  for (const FrameSource& frame : dataset.frames) used.push_back(frame.*part);
  noteUnusedFiles(dataset, files, std::move(used),
                  part == &FrameSource::color  ? "photo"
                  : part == &FrameSource::mask ? "mask"
                                               : "confidence image");
}

void noteLackOfPhotos(Dataset& dataset) {
  noteFramesWithout(dataset, &FrameSource::color, "photo");
}

void settleLackOfConfidence(Dataset& dataset, const DatasetOptions& options) {
  const size_t lacking = noteFramesWithout(dataset, &FrameSource::confidence, "confidence image");
  if (lacking == 0) return;
  if (2 * lacking > dataset.frames.size() ||
      (options.leastConfidence() == 0 && !options.full_confidence)) {
    dataset.notes.back() += "; all readings count there";
    return;
  }
  for (FrameSource& frame : dataset.frames) {
    if (frame.confidence.empty() && frame.skip_reason.empty())
      frame.skip_reason = Message("it has no confidence image (see {min-confidence 0})");
  }
}

}  // namespace tsdf
