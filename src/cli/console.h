#pragma once

#include <iosfwd>

#include "base/observer.h"
#include "base/stopwatch.h"
#include "formats/text/json.h"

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
  /// Does nothing for an empty text. A warning waits for the next progress or output, so that many
  /// of one kind can share a line. The JSON has them all.
  void warn(const Message& message);
  /// Shows the warnings that wait. Call it before a long step that reports no progress.
  void showWarnings();
  void error(const Message& message);
  /// Draws a progress bar, on a terminal only.
  void progress(const char* stage, size_t done, size_t total);

  /// An observer that reports to this console.
  [[nodiscard]] Observer observer();
  /// False if the results or the warnings could not be written.
  [[nodiscard]] bool flush();

 private:
  void clearBar();
  void writeLine(const std::string& text);

  std::ostream& out_;
  std::ostream& err_;
  bool is_terminal_;
  bool json_ = false;
  /// The stage whose bar is on the terminal, or an empty one.
  std::string_view bar_stage_;
  Stopwatch since_bar_;
  std::vector<std::string> warnings_;
  /// The warnings from this index on are waiting.
  size_t first_waiting_ = 0;
  size_t warning_lines_ = 0;
  size_t unshown_warnings_ = 0;
};

}  // namespace tsdf
