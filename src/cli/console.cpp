#include "cli/console.h"

#include <map>
#include <ostream>
#include <sstream>
#include <utility>

#include "base/platform.h"
#include "options/option_values.h"

namespace tsdf {
namespace {

constexpr size_t kMostWarningLines = 20;
/// More warnings of one kind than this share a line.
constexpr size_t kMostAlikeShown = 3;

/// File names come from datasets, and must not be able to steer the terminal.
std::string printable(std::string text) {
  for (char& letter : text) {
    if (static_cast<uint8_t>(letter) < ' ' && letter != '\n') letter = '?';
  }
  return text;
}

std::string andMore(size_t count, std::string_view noun, bool has_json) {
  return concat("and ", countText(count, noun), has_json ? "; the JSON" : "; --json",
                " lists them all");
}

/// A warning without its numbers and file names, in which frames with the same fault differ.
std::string kindOf(const std::string& warning) {
  std::istringstream words(warning);
  std::string kind;
  for (std::string word; words >> word;) {
    const bool has_extension = word.find('.') < word.size() - 1;
    if (!has_extension && word.find_first_of("0123456789/\\") == std::string::npos) kind += word;
  }
  return kind;
}

}  // namespace

void Report::line(std::string label, std::string text) {
  lines_.emplace_back(std::move(label), std::move(text));
}

void Report::addTimes() {
  std::vector<std::string> parts;
  for (const auto& stage : stage_seconds_.items())
    parts.push_back(concat(stage.key(), " ", fixedText(stage.value(), 3)));
  stage_seconds_["total"] = total_.seconds();
  line("time", concat(fixedText(total_.seconds(), 3), " s: ", join(parts, ", ")));
  set("seconds", stage_seconds_);
}

std::string Report::text() const {
  size_t width = 0;
  for (const auto& [label, text] : lines_) width = std::max(width, label.size());
  std::string all;
  for (const auto& [label, text] : lines_) {
    all += concat(label, std::string(width + 2 - label.size(), ' '), text, "\n");
  }
  return all;
}

void Console::print(const std::string& text) {
  showWarnings();
  clearBar();
  out_ << printable(text);
}

void Console::print(const Report& report) {
  showWarnings();
  if (unshown_warnings_ > 0) note(andMore(unshown_warnings_, "more warning", json_));
  Json json = report.json();
  json["warnings"] = warnings_;
  print(json_ ? jsonText(json) + "\n" : report.text());
}

void Console::note(const std::string& text) {
  showWarnings();
  writeLine(text);
}

void Console::writeLine(const std::string& text) {
  clearBar();
  err_ << printable(text) << '\n';
}

void Console::warn(const Message& message) {
  if (!message.empty()) warnings_.push_back(message.text(asFlag));
}

void Console::showWarnings() {
  const auto waiting = std::span(warnings_).subspan(first_waiting_);
  first_waiting_ = warnings_.size();
  std::map<std::string, size_t> counts;
  for (const std::string& warning : waiting) ++counts[kindOf(warning)];
  for (const std::string& warning : waiting) {
    size_t& count = counts[kindOf(warning)];
    if (count == 0) continue;
    const size_t covered = count > kMostAlikeShown ? std::exchange(count, 0) : 1;
    if (++warning_lines_ > kMostWarningLines) {
      unshown_warnings_ += covered;
    } else if (covered == 1) {
      writeLine("warning: " + warning);
    } else {
      writeLine(
          concat("warning: ", warning, " (", andMore(covered - 1, "similar warning", json_), ")"));
    }
  }
}

void Console::error(const Message& message) { note("error: " + message.text(asFlag)); }

void Console::progress(const char* stage, size_t done, size_t total) {
  showWarnings();
  if (!is_terminal_ || (bar_stage_ == stage && done < total && since_bar_.seconds() < 0.05)) return;
  constexpr size_t kWidth = 30;
  const size_t filled = kWidth * done / std::max<size_t>(total, 1);
  err_ << concat("\r", stage, " [", std::string(filled, '#'), std::string(kWidth - filled, '.'),
                 "] ", groupedText(done), " of ", groupedText(total), "\x1b[K")
       << std::flush;
  bar_stage_ = stage;
  since_bar_.lap();
}

void Console::clearBar() {
  if (!bar_stage_.empty()) err_ << "\r\x1b[K" << std::flush;
  bar_stage_ = {};
}

Observer Console::observer() {
  Observer observer;
  observer.warn = [this](const Message& message) { warn(message); };
  observer.note = [this](const std::string& text) { note(text); };
  observer.progress = [this](const char* stage, size_t done, size_t total) {
    progress(stage, done, total);
  };
  observer.should_stop = platform::InterruptGuard::interrupted;
  return observer;
}

bool Console::flush() {
  showWarnings();
  clearBar();
  return out_.flush().good() && err_.flush().good();
}

}  // namespace tsdf
