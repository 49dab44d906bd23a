#pragma once

// Something that moves a little from frame to frame can pass for a part of the scene, and then
// carries the path along. Over many frames it cannot: it stands where another frame saw empty
// space.

#include "slam/frame_store.h"

namespace tsdf {

/// The points of an image that other images have seen through.
class MoverMarks {
 public:
  /// The pair's source must be the same image each time. The guesses come from following all
  /// points and from following the background, and need be right only roughly.
  void askWitness(const FramePair& pair, const Pose& guess, const Pose& background_guess);
  void add(const MoverMarks& more);
  [[nodiscard]] bool empty() const { return is_marked_.empty(); }
  /// The image with no marked points, and no features on them.
  [[nodiscard]] SlamFrame erasedFrom(SlamFrame frame) const;

 private:
  std::vector<bool> is_marked_;
};

/// Erases what moves from all images, and aligns the steps that this changes again.
void eraseMovers(FrameStore& frames, std::vector<Edge>& steps);

}  // namespace tsdf
