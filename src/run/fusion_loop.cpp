#include "run/fusion_loop.h"

#include "base/parallel.h"

namespace tsdf {

bool FusionLoop::run(Pass pass, const AfterBatch& after_batch) {
  if (!std::exchange(is_paused_, false)) stream_.read(next_);
  while (!is_paused_ && !next_.frames.empty()) {
    std::swap(current_, next_);
    const auto fuse_current = [&] {
      poseAndIntegrate(current_, pass);
      is_paused_ = !after_batch(current_.frames);
    };
    runTogether(fuse_current, [&] { stream_.read(next_); });
  }
  return !is_paused_;
}

void FusionLoop::seek(const std::vector<size_t>& numbers, Pass pass) {
  stream_.seek(numbers, pass);
  is_paused_ = false;
}

void FusionLoop::poseAndIntegrate(FrameBatch& batch, Pass pass) {
  if (!batch.pin && batch.page_bytes > 0)
    batch.pin = map_.pin({batch.pages.get(), batch.page_bytes});
  // Frames go in together, except that a pose is found only once all earlier frames are in.
  auto waiting = batch.frames.begin();
  for (auto frame = waiting; frame != batch.frames.end(); ++frame) {
    if (frame->has_pose || !frame->failure.empty()) continue;
    integrate({std::exchange(waiting, frame), frame}, pass);
    findPose(*frame);
  }
  integrate({waiting, batch.frames.end()}, pass);
}

void FusionLoop::findPose(LoadedFrame& frame) {
  if (!find_pose_) throw InputError(Message(frame.name, ": the frame has no pose. Pass {poses}."));
  const auto known = found_poses_.find(frame.number);
  const std::optional<Pose> pose =
      known != found_poses_.end() ? known->second : find_pose_(frame, map_);
  if (stream_.canSeek()) found_poses_[frame.number] = pose;
  if (pose) {
    frame.worldFromSensor() = *pose;
  } else {
    frame.failure = Message(frame.name, ": no pose was found for it");
  }
}

void FusionLoop::integrate(std::span<const LoadedFrame> frames, Pass pass) {
  std::vector<DepthFrame> images;
  std::vector<ScanFrame> scans;
  // The order is kept, so that a run that stops early holds the first frames.
  const auto integrate_waiting = [&] {
    map_.integrate(std::exchange(images, {}), pass);
    map_.integrate(std::exchange(scans, {}), pass);
  };
  for (const LoadedFrame& loaded : frames) {
    if (!loaded.failure.empty()) continue;
    if (loaded.scan) {
      scans.emplace_back(loaded.scan->frame).name = loaded.name;
    } else {
      if (!scans.empty()) integrate_waiting();
      images.emplace_back(loaded.frame).name = loaded.name;
    }
  }
  integrate_waiting();
}

}  // namespace tsdf
