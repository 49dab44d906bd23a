#pragma once

#include <map>

#include "sensor/trajectory.h"

namespace tsdf {

/// The poses of one frame in another, as a recording has them.
struct TfEdge {
  /// Each pose after its time, in the order of the recording.
  std::vector<std::pair<double, Pose>> poses;
  bool is_static = false;
  /// The edge is static, and yet had another pose before the last.
  bool was_remounted = false;
  /// The first pose's time, less the time when it was recorded.
  double clock_lead_s = 0;

  /// ROS 1 also repeats a fixed mount on /tf.
  [[nodiscard]] bool moves() const;
};

/// The edges on one topic of transforms, by the child and then the parent.
using TfEdges = std::map<std::string, std::map<std::string, TfEdge>>;

/// Adds a pose as tf2 does: a static one replaces the child's last, under any parent.
TfEdge& addTransform(TfEdges& edges, const std::string& parent, const std::string& child,
                     bool is_static, double time_s, const Pose& pose);

/// ROS's coordinate frames, each with its pose in a parent.
class TfTree {
 public:
  /// tf2 follows no longer chain either.
  static constexpr size_t kMaxDepth = 1000;

  /// A child that the tree has already gets these edges instead. They must outlive the tree.
  void add(const TfEdges& edges);

  /// The frame, its parent and so on up to the root. Throws InputError for a frame with two
  /// parents, for a loop, and past kMaxDepth.
  [[nodiscard]] std::vector<std::string> lineOf(const std::string& frame) const;
  /// The frames that have this one above them, each after its parent.
  [[nodiscard]] std::vector<std::string> framesBelow(const std::string& frame) const;
  /// For these two, `child` must have a parent.
  [[nodiscard]] const std::string& parentOf(const std::string& child) const {
    return parents_.at(child)->begin()->first;
  }
  [[nodiscard]] const TfEdge& edgeAbove(const std::string& child) const {
    return parents_.at(child)->begin()->second;
  }
  /// A line for each frame, indented below its parent.
  [[nodiscard]] std::vector<std::string> outline() const;
  /// The edges, by the child and then the parent.
  [[nodiscard]] const auto& edges() const { return parents_; }

 private:
  std::map<std::string, const TfEdges::mapped_type*> parents_;
};

/// A product of poses that change with time. Each is interpolated by itself, as tf2 does.
class PoseChain {
 public:
  explicit PoseChain(double max_gap_s) : max_gap_s_(max_gap_s) {}

  /// These multiply from the left, so a chain is built from the sensor outwards.
  void prepend(const TfEdge& edge, bool inverted = false);
  void prepend(const PoseList& trajectory);
  /// Prepends the pose of `frame` in `reference`. Returns false if the tree does not join them.
  [[nodiscard]] bool prepend(const TfTree& tree, const std::string& reference,
                             const std::string& frame);

  [[nodiscard]] Timeline::Answer at(double time_s) const;
  [[nodiscard]] bool moves() const { return clock_lead_s_.has_value(); }
  [[nodiscard]] bool wasRemounted() const { return was_remounted_; }
  /// That of the first edge that moves.
  [[nodiscard]] double clockLeadS() const { return clock_lead_s_.value_or(0); }
  /// The whole product, at each time that any part of it has a pose.
  [[nodiscard]] PoseList sampled() const;

 private:
  struct Link {
    std::optional<Timeline> timeline;
    Pose fixed;
    bool inverted = false;
  };

  double max_gap_s_;
  std::optional<double> clock_lead_s_;
  std::vector<Link> links_;
  bool was_remounted_ = false;
};

}  // namespace tsdf
