#include "pipeline/reporting.h"

namespace tsdf {
namespace {

/// A topic called tf makes one tree with the tf_static beside it.
void reportTfTrees(const Recording& recording, Report& report) {
  std::map<std::string, TfTree> trees;
  for (const bool is_static : {true, false}) {
    for (const auto& [name, topic] : recording.topics) {
      if (topic.kind != TopicKind::kTf || topic.isStaticTf() != is_static) continue;
      trees[is_static ? name.substr(0, name.rfind('_')) : name].add(topic.transforms);
    }
  }
  Json edges = Json::array();
  for (const auto& [name, tree] : trees) {
    const bool is_named = trees.size() > 1 || name != "/tf";
    const char* title = "tf";
    if (is_named) report.line(std::exchange(title, ""), name + ":");
    for (const std::string& line : tree.outline()) report.line(std::exchange(title, ""), line);
    for (const auto& [child, parents] : tree.edges()) {
      for (const auto& [parent, edge] : *parents) {
        edges.push_back({{"parent", parent},
                         {"child", child},
                         {"static", edge.is_static},
                         {"poses", edge.poses.size()}});
        if (is_named) edges.back()["topic"] = name;
      }
    }
  }
  report.set("tf", std::move(edges));
}

}  // namespace

void reportRecording(const Recording& recording, Report& report) {
  const double duration_s = std::max(recording.last_s - recording.first_s, 0.0);
  report.line(
      "recording",
      concat(recording.path, ": ", countText(recording.containers().size(), "file"), ", ",
             countText(recording.topics.size(), "topic"), ", ", fixedText(duration_s, 1), " s"));
  report.set("duration", duration_s);
  Json topics = Json::array();
  for (const auto& [name, topic] : recording.topics) {
    const std::vector<std::string> frames(topic.frame_names.begin(), topic.frame_names.end());
    report.line(topics.empty() ? "topics" : "",
                concat(name, ": ", groupedText(topic.messages), " ", topic.type,
                       topic.encoding.empty() ? "" : ", " + topic.encoding,
                       topic.frameName().empty() ? "" : ", in " + join(frames, " and ")));
    topics.push_back({{"name", name},
                      {"type", topic.type},
                      {"messages", topic.messages},
                      {"encoding", topic.encoding},
                      {"frames", frames}});
  }
  report.set("topics", std::move(topics));
  reportTfTrees(recording, report);
}

}  // namespace tsdf
