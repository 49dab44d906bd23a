#pragma once

#include "base/stopwatch.h"
#include "io/text/json.h"

namespace tsdf {

/// A call's result, both for people and for scripts.
class Report {
 public:
  /// Adds a line to the summary.
  void line(std::string label, std::string text);
  /// Sets a key of the JSON object.
  void set(const std::string& key, Json value) { json_[key] = std::move(value); }
  void setPath(const std::string& key, const Path& path) { set(key, toText(path)); }

  /// Ends a stage of the call, and starts the next. The first starts with the report.
  void endStage(const std::string& stage) { stage_seconds_[stage] = stage_.lap(); }
  /// Adds the time that each stage took.
  void addTimes();

  [[nodiscard]] std::string text() const;
  [[nodiscard]] const Json& json() const { return json_; }

 private:
  std::vector<std::pair<std::string, std::string>> lines_;
  Json json_ = Json::object();
  Json stage_seconds_;
  Stopwatch total_;
  Stopwatch stage_;
};

}  // namespace tsdf
