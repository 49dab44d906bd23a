#include "cli/console.h"

#include <ostream>

#include "options/option_values.h"

namespace tsdf {
namespace {

constexpr size_t kMostWarningsShown = 20;

/// File names come from datasets, and must not be able to steer the terminal.
std::string printable(std::string text) {
  for (char& letter : text) {
    if (static_cast<uint8_t>(letter) < ' ' && letter != '\n') letter = '?';
  }
  return text;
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
  clearBar();
  out_ << printable(text);
}

void Console::print(const Report& report) {
  if (warnings_.size() > kMostWarningsShown) {
    note(concat("and ", countText(warnings_.size() - kMostWarningsShown, "more warning"),
                "; --json lists them all"));
  }
  Json json = report.json();
  json["warnings"] = warnings_;
  print(json_ ? jsonText(json) + "\n" : report.text());
}

void Console::note(const std::string& text) {
  clearBar();
  err_ << printable(text) << '\n';
}

void Console::warn(const Message& message) {
  if (message.empty()) return;
  const std::string& text = warnings_.emplace_back(message.text(asFlag));
  if (warnings_.size() <= kMostWarningsShown) note("warning: " + text);
}

void Console::error(const Message& message) { note("error: " + message.text(asFlag)); }

void Console::progress(const char* stage, size_t done, size_t total) {
  if (!is_terminal_ || (bar_shown_ && done < total && since_bar_.seconds() < 0.05)) return;
  constexpr size_t kWidth = 30;
  const size_t filled = kWidth * done / std::max<size_t>(total, 1);
  err_ << concat("\r", stage, " [", std::string(filled, '#'), std::string(kWidth - filled, '.'),
                 "] ", groupedText(done), " of ", groupedText(total), "\x1b[K")
       << std::flush;
  bar_shown_ = true;
  since_bar_.lap();
}

void Console::clearBar() {
  if (bar_shown_) err_ << "\r\x1b[K" << std::flush;
  bar_shown_ = false;
}

Observer Console::observer() {
  Observer observer;
  observer.warn = [this](const Message& message) { warn(message); };
  observer.note = [this](const std::string& text) { note(text); };
  observer.progress = [this](const char* stage, size_t done, size_t total) {
    progress(stage, done, total);
  };
  return observer;
}

bool Console::flush() {
  clearBar();
  return out_.flush().good();
}

}  // namespace tsdf
