#include "cli/recording_report.h"

namespace tsdf {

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
  const char* title = "tf";
  for (const std::string& line : recording.tf.outline())
    report.line(std::exchange(title, ""), line);
  Json edges = Json::array();
  for (const auto& [child, parents] : recording.tf.edges()) {
    for (const auto& [parent, edge] : parents)
      edges.push_back({{"parent", parent},
                       {"child", child},
                       {"static", edge.is_static},
                       {"poses", edge.poses.size()}});
  }
  report.set("tf", std::move(edges));
}

}  // namespace tsdf
