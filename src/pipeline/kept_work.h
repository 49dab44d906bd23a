#pragma once

#include "pipeline/fusion/fusion.h"
#include "pipeline/next_commands.h"

namespace tsdf {

/// Saves what a fusion has done when a signal or a late failure ends it, and tells the user of each
/// file and of how to go on. It replaces no finished file by a part. What cannot be saved gets a
/// warning, since the cause of the end is still the thing to report.
class WorkKeeper {
 public:
  /// The files go beside `main_output`.
  WorkKeeper(UnfinishedRun run, Path main_output, Call& call)
      : run_(std::move(run)), main_output_(std::move(main_output)), call_(call) {}

  /// This is for a run that was stopped while it tracked or refined.
  void keepPosesSoFar();
  /// The poses are small and dear, so they go before a volume, which may not fit on the disk.
  void keepFoundPoses();
  /// Returns the file of the frames that were fused, or nothing if a checkpoint has them.
  Path keepFusedPart(const Fusion& fusion);
  /// `saved_volume` is the file that holds the volume already, if there is one.
  void keepWholeVolume(const Fusion& fusion, const Path& saved_volume);

 private:
  /// Returns the path, or an empty one if `write` has failed.
  Path saved(const Path& path, const std::function<void(const Path&)>& write);
  Path savePoses(const PoseList& poses, std::string_view tag);
  [[nodiscard]] Path pathForPart() const;

  UnfinishedRun run_;
  Path main_output_;
  Call& call_;
};

}  // namespace tsdf
