#include <numeric>
#include <queue>
#include <unordered_map>

#include "base/parallel.h"
#include "base/stopping.h"
#include "slam/loops.h"
#include "slam/places.h"
#include "slam/pose_graph.h"

namespace tsdf {
namespace {

/// A frame, as the shortest chain of edges from another one places it.
struct Reached {
  size_t frame = 0;
  Pose start_from_frame;
  /// The chain's length in typical depths, and the sum of its edges' squared slacks.
  double length = 0;
  double variance = 0;
  /// How far its sliding edges may be off, all in one direction.
  double slide = 0;

  [[nodiscard]] double allowance(double drift) const {
    return kSlam.least_drift + drift * length + 3 * std::sqrt(variance) + slide;
  }
};

/// The edges that are believed so far.
class BelievedGraph {
 public:
  explicit BelievedGraph(size_t frames) : parts(frames), edges_of_(frames) {}

  /// The edge must outlive the graph.
  void add(const Edge& edge) {
    edges_of_[edge.source].push_back(&edge);
    edges_of_[edge.target].push_back(&edge);
    parts.join(edge.source, edge.target);
  }

  /// The frames in the order of their distance from one, up to the first for which `is_last` holds.
  template <typename IsLast>
  std::vector<Reached> spreadFrom(size_t start, const IsLast& is_last) const {
    std::vector<Reached> reached;
    std::unordered_map<size_t, Reached> best{{start, {start, {}}}};
    std::priority_queue<std::pair<double, size_t>> open;
    for (open.emplace(0, start); !open.empty();) {
      const auto [less_length, frame] = open.top();
      open.pop();
      const Reached own = best[frame];
      if (-less_length > own.length) continue;
      reached.push_back(own);
      if (is_last(own)) break;
      for (const Edge* edge : edges_of_[frame]) {
        const bool is_target = edge->target == frame;
        const size_t other = is_target ? edge->source : edge->target;
        const double slack = edge->holds() ? edge->slack : 0;
        const double slide =
            edge->holds() ? 0 : slideAllowance(edge->target_from_source, edge->depth_m);
        const double length = own.length + edge->distanceTo({}) + slack + slide;
        if (const auto known = best.find(other);
            known != best.end() && known->second.length <= length)
          continue;
        const Pose& step = edge->target_from_source;
        best[other] = {other, own.start_from_frame * (is_target ? step : step.inverse()), length,
                       own.variance + slack * slack, own.slide + slide};
        open.emplace(-length, other);
      }
    }
    return reached;
  }

  /// The two must be in one part.
  [[nodiscard]] Reached chainBetween(size_t source, size_t target) const {
    return spreadFrom(target, [&](const Reached& at) { return at.frame == source; }).back();
  }

  Parts parts;

 private:
  std::vector<std::vector<const Edge*>> edges_of_;
};

class LoopVetting {
 public:
  LoopVetting(const FrameStore& frames, std::span<const Pose> poses, std::span<const Edge> edges,
              std::span<const Edge> loops)
      : frames_(frames),
        poses_(poses),
        loops_(loops),
        travel_(travelAlong(frames, poses)),
        first_parts_(Parts::heldBy(frames.size(), edges)),
        graph_(frames.size()),
        with_slides_(frames.size()),
        supporters_(loops.size()) {
    for (const Edge& edge : edges) {
      if (edge.holds()) graph_.add(edge);
      with_slides_.add(edge);
    }
    parallelFor(loops.size(), 16, [&](size_t i) {
      for (size_t j = 0; j < loops.size(); ++j) {
        if (j != i && supports(loops[j], loops[i])) supporters_[i].push_back(j);
      }
    });
  }

  /// The loops with the most support go first, and the others must then agree with those too.
  std::vector<Edge> believed() {
    std::vector<size_t> order(loops_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](size_t i) { return supporters_[i].size(); });
    std::vector<bool> is_refuted(loops_.size());
    std::vector<Edge> kept;
    for (const size_t i : order) {
      throwIfStopped();
      const Verdict verdict = judge(i, is_refuted[i]);
      if (verdict == Verdict::kBelieved) {
        graph_.add(loops_[i]);
        with_slides_.add(loops_[i]);
        kept.push_back(loops_[i]);
      }
      for (const size_t other : supporters_[i])
        is_refuted[other] = is_refuted[other] || verdict == Verdict::kRefuted;
    }
    return kept;
  }

 private:
  enum class Verdict : uint8_t { kBelieved, kUnproven, kRefuted };

  [[nodiscard]] bool areNear(size_t a, size_t b) const {
    return std::fabs(travel_[a] - travel_[b]) < kSlam.revisit_length &&
           first_parts_.of(a) == first_parts_.of(b);
  }

  [[nodiscard]] bool supports(const Edge& other, const Edge& loop) const {
    return areNear(other.source, loop.source) && areNear(other.target, loop.target) &&
           loop.distanceTo(motionBetween(poses_, other.target, loop.target) *
                           other.target_from_source *
                           motionBetween(poses_, loop.source, other.source)) < kSlam.least_drift;
  }

  [[nodiscard]] Verdict judge(size_t index, bool has_refuted_supporter) const {
    const Edge& loop = loops_[index];
    const bool joins = graph_.parts.of(loop.source) != graph_.parts.of(loop.target);
    if (!joins) {
      const Reached chain = graph_.chainBetween(loop.source, loop.target);
      const double off = loop.distanceTo(chain.start_from_frame);
      if (off < kSlam.least_drift) return Verdict::kBelieved;
      if (off > chain.allowance(kSlam.most_drift) || supporters_[index].empty())
        return Verdict::kUnproven;
      if (off < chain.allowance(kSlam.usual_drift)) return Verdict::kBelieved;
    }
    // Steps that slide still tell roughly how far the sensor went.
    if (joins && with_slides_.parts.of(loop.source) == with_slides_.parts.of(loop.target)) {
      const Reached chain = with_slides_.chainBetween(loop.source, loop.target);
      if (loop.distanceTo(chain.start_from_frame) > chain.allowance(kSlam.most_drift))
        return Verdict::kUnproven;
    }
    if (has_refuted_supporter) return Verdict::kUnproven;
    if (joins && hasRival(index)) return Verdict::kRefuted;
    return askSurroundings(loop);
  }

  /// Whether the frames at one of the loop's ends fit elsewhere in the other's part about as well.
  [[nodiscard]] bool hasRival(size_t index) const {
    const Edge& loop = loops_[index];
    for (size_t i = 0; i < loops_.size(); ++i) {
      if (3 * (supporters_[i].size() + 1) < 2 * (supporters_[index].size() + 1)) continue;
      for (const bool is_flipped : {false, true}) {
        const Edge& other = loops_[i];
        const size_t source = is_flipped ? other.target : other.source;
        const size_t target = is_flipped ? other.source : other.target;
        if (graph_.parts.of(source) != graph_.parts.of(loop.source) ||
            graph_.parts.of(target) != graph_.parts.of(loop.target) ||
            !(areNear(source, loop.source) || areNear(target, loop.target)))
          continue;
        const Reached there = graph_.chainBetween(loop.target, target);
        const Reached here = graph_.chainBetween(source, loop.source);
        const Pose implied =
            there.start_from_frame * loop.target_from_source * here.start_from_frame;
        if (other.distanceTo(is_flipped ? implied.inverse() : implied) >
            there.allowance(kSlam.most_drift) + here.allowance(kSlam.most_drift))
          return true;
      }
    }
    return false;
  }

  /// Aligns other frames around the loop's two ends, which it says must overlap.
  [[nodiscard]] Verdict askSurroundings(const Edge& loop) const {
    constexpr size_t kMostPairs = 12;
    const auto is_far = [](const Reached& at) { return at.length > 2 * kSlam.revisit_length; };
    const std::vector<Reached> here = graph_.spreadFrom(loop.source, is_far);
    const std::vector<Reached> there = graph_.spreadFrom(loop.target, is_far);
    struct Test {
      size_t source;
      size_t target;
      Pose implied;
      Verdict verdict = Verdict::kUnproven;
    };
    std::vector<Test> tests;
    // The smaller side may be one frame, which is then held against several.
    for (size_t k = 0; k < kMostPairs; ++k) {
      const Reached& own = here[k * here.size() / kMostPairs];
      const Pose own_pose = loop.target_from_source * own.start_from_frame;
      const ViewCentre view(frames_[own.frame], own_pose);
      std::pair<double, const Reached*> nearest{kSlam.loop_reach, nullptr};
      for (const Reached& other : there) {
        const auto is_same = [&](const Test& t) {
          return t.source == own.frame && t.target == other.frame;
        };
        if (other.frame == own.frame || (own.frame == loop.source && other.frame == loop.target) ||
            std::ranges::any_of(tests, is_same))
          continue;
        const double distance = view.distanceTo({frames_[other.frame], other.start_from_frame});
        if (distance < nearest.first) nearest = {distance, &other};
      }
      if (const Reached* other = nearest.second)
        tests.push_back({own.frame, other->frame, other->start_from_frame.inverse() * own_pose});
    }
    parallelFor(tests.size(), [&](size_t i) {
      Test& test = tests[i];
      const Edge edge =
          frames_.findEdge(test.source, test.target, {&test.implied, 1}, Search::kGuesses);
      const Agreement& found = edge.agreement;
      const bool stays = edge.distanceTo(test.implied) < 2 * kSlam.least_drift;
      const bool clashes = found.conflict > frames_[0].sensor().plausible_conflict ||
                           found.likeness < kSlam.plausible_likeness;
      if (stays && edge.isSure())
        test.verdict = Verdict::kBelieved;
      else if (clashes || (!stays && edge.isSure()))
        test.verdict = Verdict::kRefuted;
    });
    const auto agreeing = std::ranges::count(tests, Verdict::kBelieved, &Test::verdict);
    const auto clashing = std::ranges::count(tests, Verdict::kRefuted, &Test::verdict);
    if (3 * clashing > agreeing) return Verdict::kRefuted;
    return agreeing >= 2 ? Verdict::kBelieved : Verdict::kUnproven;
  }

  const FrameStore& frames_;
  std::span<const Pose> poses_;
  std::span<const Edge> loops_;
  std::vector<double> travel_;
  /// The parts before any loop, within each of which the poses hold.
  Parts first_parts_;
  /// The edges that hold, and those with the sliding ones too.
  BelievedGraph graph_;
  BelievedGraph with_slides_;
  /// For each loop, the others of its revisit that agree with it.
  std::vector<std::vector<size_t>> supporters_;
};

}  // namespace

std::vector<Edge> vetLoops(const FrameStore& frames, std::span<const Pose> poses,
                           std::span<const Edge> edges, std::span<const Edge> loops) {
  return LoopVetting(frames, poses, edges, loops).believed();
}

}  // namespace tsdf
