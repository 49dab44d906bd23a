#pragma once

#include "map/map.h"
#include "sources/frame_stream.h"

namespace tsdf {

/// Supplies the pose of a frame that has none, or nothing if it is lost. The map holds all the
/// frames before it.
using PoseFinder = std::function<std::optional<Pose>(const LoadedFrame&, Map&)>;

/// Takes a stream's frames into a map. The stream and the map must outlive it.
class FusionLoop {
 public:
  /// Is told of each batch once that is in the map, on the caller's thread. False ends the pass.
  using AfterBatch = std::function<bool(std::span<const LoadedFrame>)>;

  FusionLoop(FrameStream& stream, Map& map, PoseFinder find_pose = {})
      : stream_(stream), map_(map), find_pose_(std::move(find_pose)) {}

  /// Makes one pass over what the stream yields. Returns false if `after_batch` ended it, and
  /// the next call then goes on from there.
  bool run(Pass pass, const AfterBatch& after_batch = [](auto) { return true; });

  /// As FrameStream::seek(). It also drops the frames that were read ahead.
  void seek(const std::vector<size_t>& numbers, Pass pass);

  [[nodiscard]] const FrameStream& stream() const { return stream_; }
  [[nodiscard]] Map& map() const { return map_; }

 private:
  void poseAndIntegrate(FrameBatch& batch, Pass pass);
  void findPose(LoadedFrame& frame);
  void integrate(std::span<const LoadedFrame> frames, Pass pass);

  FrameStream& stream_;
  Map& map_;
  PoseFinder find_pose_;
  /// A later pass must use the poses that the first one found. They are kept by frame number.
  std::map<size_t, std::optional<Pose>> found_poses_;
  FrameBatch current_;
  FrameBatch next_;
  bool is_paused_ = false;
};

}  // namespace tsdf
