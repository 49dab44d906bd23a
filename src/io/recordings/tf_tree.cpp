#include "io/recordings/tf_tree.h"

#include <algorithm>
#include <set>

namespace tsdf {
namespace {

double medianPeriodS(const TfEdge& edge) {
  std::vector<double> gaps_s = {0};
  for (size_t i = 1; i < edge.poses.size(); ++i)
    gaps_s.push_back(std::fabs(edge.poses[i].first - edge.poses[i - 1].first));
  // A transform that is sent again keeps its time.
  gaps_s.erase(std::remove(gaps_s.begin() + 1, gaps_s.end(), 0), gaps_s.end());
  std::ranges::sort(gaps_s);
  return gaps_s[gaps_s.size() / 2];
}

bool isSameMount(const Pose& a, const Pose& b) {
  const auto agree = [&](Double3 point_m) { return length(a * point_m - b * point_m) < 1e-4; };
  return agree({1, 0, 0}) && agree({0, 1, 0}) && agree({0, 0, 1});
}

}  // namespace

bool TfEdge::moves() const {
  const Pose& first = poses[0].second;
  return !is_static && std::ranges::any_of(poses, [&](const auto& timed) {
    return !(timed.second.translation_m == first.translation_m &&
             timed.second.rotation.x == first.rotation.x &&
             timed.second.rotation.y == first.rotation.y);
  });
}

TfEdge& addTransform(TfEdges& edges, const std::string& parent, const std::string& child,
                     bool is_static, double time_s, const Pose& pose) {
  std::map<std::string, TfEdge>& parents = edges[child];
  bool was_remounted = false;
  if (is_static && !parents.empty()) {
    const auto& [last_parent, last] = *parents.begin();
    was_remounted =
        last.was_remounted || last_parent != parent || !isSameMount(last.poses[0].second, pose);
    parents.clear();
  }
  TfEdge& edge = parents[parent];
  edge.is_static = is_static;
  edge.was_remounted = was_remounted;
  edge.poses.emplace_back(time_s, pose);
  return edge;
}

void TfTree::add(const TfEdges& edges) {
  for (const auto& [child, parents] : edges) parents_[child] = &parents;
}

std::vector<std::string> TfTree::lineOf(const std::string& frame) const {
  std::vector<std::string> line = {frame};
  for (auto found = parents_.find(frame); found != parents_.end();
       found = parents_.find(line.back())) {
    const std::string& child = found->first;
    const auto& edges = *found->second;
    if (edges.size() > 1) {
      throw InputError(
          Message("tf gives the frame ", child, " two parents, ", edges.begin()->first, " and ",
                  edges.rbegin()->first,
                  ". Filter one out of the recording, or pass {poses FILE} or {track}."));
    }
    if (std::ranges::count(line, edges.begin()->first) > 0)
      throw InputError(Message("tf has a loop: ", join(line, " < "), " < ", edges.begin()->first,
                               ". Pass {poses FILE} or {track}."));
    if (line.size() > kMaxDepth) {
      throw InputError(Message("tf has more than ", groupedText(kMaxDepth), " frames above ", frame,
                               ", which is the limit. Pass {poses FILE} or {track}."));
    }
    line.push_back(edges.begin()->first);
  }
  return line;
}

std::vector<std::string> TfTree::framesBelow(const std::string& frame) const {
  std::multimap<std::string_view, const std::string*> children;
  for (const auto& [child, edges] : parents_) {
    if (edges->size() == 1 && child != frame) children.emplace(edges->begin()->first, &child);
  }
  std::vector<std::string> frames = {frame};
  for (size_t i = 0; i < frames.size(); ++i) {
    for (auto [at, last] = children.equal_range(frames[i]); at != last; ++at)
      frames.push_back(*at->second);
  }
  frames.erase(frames.begin());
  return frames;
}

std::vector<std::string> TfTree::outline() const {
  constexpr size_t kMostIndents = 40;
  std::multimap<std::string, std::pair<std::string, const TfEdge*>> children;
  for (const auto& [child, edges] : parents_) {
    for (const auto& [parent, edge] : *edges) children.emplace(parent, std::pair(child, &edge));
  }
  struct Branch {
    std::string frame;
    size_t depth;
    const TfEdge* edge;
  };
  std::vector<Branch> pending;
  for (auto at = children.rbegin(); at != children.rend(); ++at) {
    if (!parents_.contains(at->first) && (pending.empty() || pending.back().frame != at->first))
      pending.push_back({at->first, 0, nullptr});
  }
  std::vector<std::string> lines;
  while (!pending.empty()) {
    const Branch branch = std::move(pending.back());
    pending.pop_back();
    lines.push_back(std::string(2 * std::min(branch.depth, kMostIndents), ' ') + branch.frame);
    if (branch.edge != nullptr && !branch.edge->is_static)
      lines.back() += concat(" (", countText(branch.edge->poses.size(), "pose"), ")");
    const auto [first, last] = children.equal_range(branch.frame);
    for (auto at = std::reverse_iterator(last); at != std::reverse_iterator(first); ++at)
      pending.push_back({at->second.first, branch.depth + 1, at->second.second});
    // A loop must not be followed twice.
    children.erase(first, last);
  }
  return lines;
}

void PoseChain::prepend(const TfEdge& edge, bool inverted) {
  Link& link = links_.emplace_back(std::nullopt, edge.poses.back().second, inverted);
  was_remounted_ |= edge.was_remounted;
  if (!edge.moves()) return;
  PoseList trajectory;
  for (const auto& [time_s, pose] : edge.poses) trajectory.poses.push_back({pose, true, time_s});
  // An edge above one that moves is a correction, such as from map to odom, and those come seldom.
  link.timeline.emplace(trajectory,
                        moves() ? std::max(max_gap_s_, 2.5 * medianPeriodS(edge)) : max_gap_s_);
  if (!moves()) clock_lead_s_ = edge.clock_lead_s;
}

void PoseChain::prepend(const PoseList& trajectory) {
  links_.emplace_back(Timeline(trajectory, max_gap_s_), Pose{}, false);
  if (!moves()) clock_lead_s_ = 0;
}

bool PoseChain::prepend(const TfTree& tree, const std::string& reference,
                        const std::string& frame) {
  if (reference == frame) return true;
  std::vector<std::string> up = tree.lineOf(frame);
  std::vector<std::string> down = tree.lineOf(reference);
  if (up.back() != down.back()) return false;
  for (; !up.empty() && !down.empty() && up.back() == down.back(); down.pop_back()) up.pop_back();
  for (const std::string& child : up) prepend(tree.edgeAbove(child));
  std::ranges::reverse(down);
  for (const std::string& child : down) prepend(tree.edgeAbove(child), true);
  return true;
}

Timeline::Answer PoseChain::at(double time_s) const {
  Pose product;
  for (const Link& link : links_) {
    const Timeline::Answer part =
        link.timeline ? link.timeline->at(time_s) : Timeline::Answer{link.fixed, {}};
    if (!part.pose) return part;
    product = (link.inverted ? part.pose->inverse() : *part.pose) * product;
  }
  return {product, {}};
}

PoseList PoseChain::sampled() const {
  std::set<double> times_s;
  for (const Link& link : links_) {
    if (!link.timeline) continue;
    for (const auto& [time_s, pose] : link.timeline->poses()) times_s.insert(time_s);
  }
  PoseList trajectory;
  for (const double time_s : times_s) {
    if (const std::optional<Pose> pose = at(time_s).pose)
      trajectory.poses.push_back({*pose, true, time_s});
  }
  return trajectory;
}

}  // namespace tsdf
