#include "run/resume.h"

#include <algorithm>

namespace tsdf {

std::string adviseOnResuming(const FusionPlan& plan, const FusionOptions& options,
                             const Fusion& fusion, const Path& volume) {
  const size_t jobs_done = fusion.tally.jobs_done;
  const size_t jobs = options.shard.value_or(Shard{}).of<FrameJob>(plan.jobs).size();
  std::string text =
      concat("interrupted after ", groupedText(jobs_done), " of ", countText(jobs, "frame"), ". ");
  if (fusion.checkpoint)
    return concat(text, options.checkpoint, " holds them. To go on, run the same command again.");
  if (options.shard)
    return text + "Nothing was saved; with --checkpoint SECONDS a shard can be resumed.";
  if (volume.empty()) return text + "Nothing was saved; with --volume FILE a run can be resumed.";
  if (options.carve || jobs_done == plan.jobs.size())
    return concat(text, volume,
                  " holds what was done, but --carve cannot be resumed: run it again.");

  const FrameJob& next = plan.jobs[jobs_done];
  size_t input = 0;
  while (plan.datasets[input].get() != next.dataset) ++input;
  const FrameSlice& slice = options.inputs[input].frames;
  text += concat(volume, " holds them. To go on, run it again",
                 plan.datasets.size() > 1 ? concat(" on ", next.dataset->path, " alone") : "",
                 " with --resume ", volume, " --frames ", next.source - next.dataset->frames.data(),
                 ":", slice.stop ? toText(*slice.stop) : "",
                 slice.step != 1 ? concat(":", slice.step) : "");
  if (input + 1 == plan.datasets.size()) return text;
  return concat(text, ", and then with --resume ", volume, " on the datasets after it");
}

}  // namespace tsdf
