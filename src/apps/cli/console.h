#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "tsdf/pipeline.h"

namespace tsdf {

/// Results go to `out`; progress, notes, warnings and errors to `err`.
class Console {
 public:
  Console(std::ostream& out, std::ostream& err, bool is_terminal)
      : out_(out), err_(err), is_terminal_(is_terminal) {}

  void setJson(bool json) { json_ = json; }

  void print(const std::string& text);
  void print(const Summary& summary);
  void note(const std::string& text);
  /// A warning waits for the next progress or output, so that many of one kind can share a line.
  void warn(const std::string& text) { waiting_warnings_.push_back(text); }
  void error(const std::string& text) { note("error: " + text); }
  /// Draws a line that the next one replaces, on a terminal only.
  void show(const Progress& progress);

  /// An observer that reports to this console, and stops at a signal.
  [[nodiscard]] RunObserver observer();

  /// False if the results or the warnings could not be written.
  [[nodiscard]] bool flush();

 private:
  void showWarnings();
  void clearProgress();
  void writeLine(const std::string& text);

  std::ostream& out_;
  std::ostream& err_;
  bool is_terminal_;
  bool json_ = false;
  bool shows_progress_ = false;
  std::vector<std::string> waiting_warnings_;
  size_t warning_lines_ = 0;
  size_t unshown_warnings_ = 0;
};

}  // namespace tsdf
