#pragma once

#include <iosfwd>

#include "base/stopwatch.h"
#include "formats/text/json.h"
#include "options/observer.h"

namespace tsdf {

/// A command's result, both for people and for scripts.
class Report {
 public:
  /// Adds a line to the summary.
  void line(std::string label, std::string text);
  /// Sets a key of the JSON object.
  void set(const std::string& key, Json value) { json_[key] = std::move(value); }
  void setPath(const std::string& key, const Path& path) { set(key, toText(path)); }

  /// Ends a stage of the command, and starts the next. The first starts with the report.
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

/// Results go to `out`; progress, notes, warnings and errors to `err`.
class Console {
 public:
  Console(std::ostream& out, std::ostream& err, bool is_terminal)
      : out_(out), err_(err), is_terminal_(is_terminal) {}

  void setJson(bool json) { json_ = json; }

  void print(const std::string& text);
  void print(const Report& report);
  void note(const std::string& text);
  /// Does nothing for an empty text. After many, the rest go only into the JSON.
  void warn(const Message& message);
  void error(const Message& message);
  /// Draws a progress bar, on a terminal only.
  void progress(const char* stage, size_t done, size_t total);

  /// An observer that reports to this console.
  [[nodiscard]] Observer observer();
  /// False if the results could not be written.
  [[nodiscard]] bool flush();

 private:
  void clearBar();

  std::ostream& out_;
  std::ostream& err_;
  bool is_terminal_;
  bool json_ = false;
  bool bar_shown_ = false;
  Stopwatch since_bar_;
  std::vector<std::string> warnings_;
};

}  // namespace tsdf
