#include "support/tracked_paths.h"

#include "base/parallel.h"
#include "slam/live_tracker.h"
#include "support/testing.h"

namespace tsdf {

Walk walkOf(const std::vector<Shot>& shots, bool with_color) {
  Walk walk{std::vector<SlamFrame>(shots.size()), posesOf(shots)};
  parallelFor(shots.size(), [&](size_t i) {
    const DepthFrame frame = shots[i].frame(with_color);
    walk.frames[i] = slamFrameOf(frame, photoIn(frame));
  });
  return walk;
}

Walk driveThrough(const Scene& scene, const std::vector<Pose>& poses, int columns) {
  Walk walk{std::vector<SlamFrame>(poses.size()), poses};
  parallelFor(poses.size(), [&](size_t i) {
    const std::vector<Float3> points_m = scanOf(scene, poses[i], i, columns);
    ScanFrame scan;
    scan.points_m = points_m.data();
    scan.count = points_m.size();
    walk.frames[i] = slamFrameOf(scan, {});
  });
  return walk;
}

std::string TrackedPath::verdicts(double most_m) const {
  std::string letters;
  for (size_t i = 0; i < poses.size(); ++i) {
    const std::optional<Pose>& pose = poses[i];
    letters += !pose ? 'L' : ".W"[gapM(*pose, truth[i]) < most_m ? 0 : 1];
  }
  return letters;
}

std::string TrackedPath::bits() const {
  std::string text;
  for (const std::optional<Pose>& pose : poses) text += pose ? matrixText(*pose) : "lost\n";
  return text;
}

TrackedPath solvedPathOf(const Walk& walk, size_t memory_bytes) {
  const Scratch scratch;
  FrameStore frames(memory_bytes, scratch.path());
  for (size_t i = 0; i < walk.frames.size(); ++i) {
    if (!walk.frames[i].empty()) frames.append(walk.frames[i], i);
  }
  SolveMemo memo;
  const SolvedPath solved = solvePath(frames, {}, memo, {});
  const uint32_t largest = std::ranges::max(
      solved.parts, {}, [&](uint32_t part) { return std::ranges::count(solved.parts, part); });
  TrackedPath path{std::vector<std::optional<Pose>>(walk.truth.size()), walk.truth,
                   solved.figures.loops};
  const size_t first = std::ranges::find(solved.parts, largest) - solved.parts.begin();
  const Pose true_from_found =
      walk.truth[frames.numberOf(first)] * solved.world_from_sensors[first].inverse();
  for (size_t i = 0; i < frames.size(); ++i) {
    if (solved.parts[i] == largest)
      path.poses[frames.numberOf(i)] = true_from_found * solved.world_from_sensors[i];
  }
  return path;
}

TrackedPath livePathOf(const Walk& walk) {
  TrackedPath path{{}, walk.truth};
  LiveTracker tracker;
  for (size_t i = 0; i < walk.frames.size(); ++i) {
    const FoundPose found = tracker.track(walk.frames[i], walk.truth[i]);
    path.poses.push_back(found.is_lost ? std::nullopt : std::optional(found.world_from_sensor));
  }
  return path;
}

}  // namespace tsdf
