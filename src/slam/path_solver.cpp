#include "slam/path_solver.h"

#include "base/parallel.h"
#include "base/percentile.h"
#include "slam/depth_scales.h"
#include "slam/joint_solve.h"
#include "slam/loops.h"
#include "slam/movers.h"
#include "slam/neighbours.h"
#include "slam/path_error.h"
#include "slam/photo_trust.h"

namespace tsdf {
namespace {

/// The rigid motion that brings what some poses see nearest to where other poses see it.
Pose motionOnto(std::span<const Pose> given, std::span<const Pose> found,
                const FrameStore& frames) {
  std::vector<Double3> from_m;
  std::vector<Double3> to_m;
  for (size_t i = 0; i < found.size(); ++i) {
    for (const Double3 arm : {Double3{-1, -1, 1}, {1, 1, 1}, {1, -1, -1}, {-1, 1, -1}}) {
      from_m.push_back(found[i] * (arm * (0.5 * frames[i].depth_m)));
      to_m.push_back(given[i] * (arm * (0.5 * frames[i].depth_m)));
    }
  }
  return bestRigidMotion(from_m, to_m);
}

class PathSolver {
 public:
  PathSolver(FrameStore& frames, std::span<const Pose> given, SolveMemo& memo,
             const Observer& observer)
      : frames_(frames),
        given_(given),
        memo_(memo),
        observer_(observer),
        sweep_motions_(frames.size()) {}

  SolvedPath solve() {
    dropUntruePhotos();
    followFrames();
    if (fitFirstScales()) followFrames();
    deskewSweeps();
    linkNeighbours();
    closeLoops();
    solveJointly();
    measureLoops();
    isRefining() ? moveIntoGivenWorld() : moveToScanTimes();
    const Parts parts = Parts::heldBy(frames_.size(), edges_);
    for (size_t i = 0; i < frames_.size(); ++i)
      result_.parts.push_back(isRefining() ? 0 : parts.of(i));
    result_.world_from_sensors = std::move(poses_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool isRefining() const { return !given_.empty(); }

  template <typename Find>
  std::vector<Edge> remembered(const Find& find) {
    if (stage_ == memo_.stages.size()) {
      memo_.stages.push_back(find());
      memo_.on_stage();
    }
    return memo_.stages[stage_++];
  }

  void dropUntruePhotos() {
    dropRepeatedPhotos(frames_);
    result_.figures.has_dropped_photos = photosContradictDepth(frames_);
    if (result_.figures.has_dropped_photos)
      frames_.changeAll(
          [](const SlamFrame& frame, size_t /*index*/) { return frame.withoutPhoto(); });
  }

  void followFrames() {
    std::vector<Edge> steps = remembered([&] {
      return findSteps(frames_, given_, observer_.count("aligning frames", frames_.size() - 1));
    });
    eraseMovers(frames_, steps);
    edges_ = isRefining() ? chainWithGiven(frames_, steps, given_) : chainOf(steps, jumps_);
    poses_ = posesAlongTree(frames_.size(), edges_);
  }

  /// Returns whether the depths needed scales.
  bool fitFirstScales() {
    const Parts linked = Parts::linkedBy(frames_.size(), edges_);
    // Unequal scales bend the steps, so given poses are the better ones here.
    const std::span<const Pose> poses = isRefining() ? given_ : poses_;
    if (!hasScaleJitter(frames_, poses, linked)) return false;
    result_.depth_scales.assign(frames_.size(), 1);
    for (const double width : {0.08, 0.04, 0.02})
      fitDepthScales(frames_, poses, linked, width, width / 2, result_.depth_scales);
    return true;
  }

  /// The motion from one scan to the next, at a frame. Only frames that an edge links tell of it.
  [[nodiscard]] std::vector<Pose> motionsPerScan() const {
    std::vector<std::vector<Pose>> beside(frames_.size());
    for (const Edge& edge : edges_) {
      if (edge.source != edge.target + 1) continue;
      const auto scans =
          static_cast<double>(frames_.numberOf(edge.source) - frames_.numberOf(edge.target));
      const Pose motion = scaledMotion(motionBetween(poses_, edge.source, edge.target), 1 / scans);
      beside[edge.source].push_back(motion);
      beside[edge.target].push_back(motion);
    }
    std::vector<Pose> motions(frames_.size());
    for (size_t i = 0; i < motions.size(); ++i) {
      if (!beside[i].empty()) motions[i] = interpolate(beside[i].front(), beside[i].back(), 0.5);
    }
    return motions;
  }

  /// From here on, a sweep's pose is that of its middle.
  void deskewSweeps() {
    if (!frames_.hasSweeps()) return;
    const std::vector<Pose> before = std::exchange(sweep_motions_, motionsPerScan());
    frames_.changeAll([&](const SlamFrame& frame, size_t i) {
      return frame.deskewed(sweep_motions_[i] * before[i].inverse());
    });
  }

  void linkNeighbours() {
    const std::vector<Edge> near = remembered([&] {
      return findNearEdges(frames_, edges_, observer_.count("linking neighbours", frames_.size()));
    });
    for (const Edge& edge : near) (edge.is_jump ? jumps_ : edges_).push_back(edge);
    poses_ = solveGraph(frames_.size(), edges_);
    if (bridgeSlides(frames_, poses_, edges_)) poses_ = solveGraph(frames_.size(), edges_);
  }

  void closeLoops() {
    std::vector<Edge> found =
        remembered([&] { return findLoops(frames_, poses_, edges_, observer_); });
    found.insert(found.end(), jumps_.begin(), jumps_.end());
    observer_.progress("vetting loops", 0, 0);
    const std::vector<Edge> loops = vetLoops(frames_, poses_, edges_, found);
    if (loops.empty()) return;
    edges_.insert(edges_.end(), loops.begin(), loops.end());
    poses_ = solveGraph(frames_.size(), edges_);
    bridgeSlides(frames_, poses_, edges_);
  }

  void solveJointly() {
    const Counter count = observer_.count("solving", size_t{2} * kSlam.joint_steps);
    for (const bool is_last : {false, true}) {
      const JointSolve joint(frames_, edges_, poses_, is_last ? 1 : 0);
      for (int step = 0; step < kSlam.joint_steps; ++step) {
        joint.step(!is_last && step < 2 ? 0.01 / (step + 1) : 0, poses_);
        if (!result_.depth_scales.empty() && step == 1)
          fitDepthScales(frames_, poses_, Parts::heldBy(frames_.size(), edges_), 0,
                         kSlam.most_slack, result_.depth_scales);
        count(1);
      }
      if (!is_last) deskewSweeps();
      if (!is_last && isRefining() && !result_.depth_scales.empty())
        matchSizeOfPath(given_, frames_, poses_, result_.depth_scales);
      if (is_last && isRefining())
        judgeRefining(joint.closenessAt(given_), joint.closenessAt(poses_));
    }
  }

  /// These are each frame's closeness to its partners.
  void judgeRefining(std::span<const double> before, std::span<const double> after) {
    SolvedPath::Figures& figures = result_.figures;
    double most_gain = 0;
    for (size_t i = 0; i < before.size(); ++i) {
      figures.closeness_before += before[i] / static_cast<double>(before.size());
      figures.closeness_after += after[i] / static_cast<double>(before.size());
      most_gain = std::max(most_gain, after[i] - before[i]);
    }
    figures.keeps_given =
        figures.closeness_after <= figures.closeness_before * (1 + kSlam.least_gain) &&
        most_gain <= figures.closeness_after * kSlam.least_frame_gain;
  }

  void measureLoops() {
    std::vector<const Edge*> loops;
    for (const Edge& edge : edges_) {
      if (edge.is_loop) loops.push_back(&edge);
    }
    std::vector<double> residuals_m(loops.size());
    parallelFor(loops.size(), [&](size_t i) {
      const Pose motion = motionBetween(poses_, loops[i]->source, loops[i]->target);
      residuals_m[i] =
          frames_.withPair(loops[i]->source, loops[i]->target, [&](const FramePair& pair) {
            return pair.costAt(motion, {}, {.width = kSlam.most_slack}).residual_m;
          });
    });
    result_.figures.loops = countRevisits(frames_, poses_, loops);
    result_.figures.revisit_error_m = medianOf(residuals_m);
  }

  void moveToScanTimes() {
    if (!frames_.hasSweeps()) return;
    const std::vector<Pose> motions = motionsPerScan();
    for (size_t i = 0; i < poses_.size(); ++i)
      poses_[i] = poses_[i] * scaledMotion(motions[i], -frames_[i].middlePhase());
  }

  void moveIntoGivenWorld() {
    SolvedPath::Figures& figures = result_.figures;
    if (figures.keeps_given) {
      figures.closeness_after = figures.closeness_before;
      poses_.assign(given_.begin(), given_.end());
      return;
    }
    const Pose given_from_found = motionOnto(given_, poses_, frames_);
    for (Pose& pose : poses_) pose = given_from_found * pose;
  }

  FrameStore& frames_;
  std::span<const Pose> given_;
  SolveMemo& memo_;
  const Observer& observer_;
  size_t stage_ = 0;
  /// The edges that are believed, and the sure fits across a jump, which await vetting.
  std::vector<Edge> edges_;
  std::vector<Edge> jumps_;
  std::vector<Pose> poses_;
  /// The motion that each sweep has been de-skewed by.
  std::vector<Pose> sweep_motions_;
  SolvedPath result_;
};

}  // namespace

SolvedPath solvePath(FrameStore& frames, std::span<const Pose> given, SolveMemo& memo,
                     const Observer& observer) {
  return PathSolver(frames, given, memo, observer).solve();
}

}  // namespace tsdf
