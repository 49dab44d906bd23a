#include "apps/cli/console.h"

#include <cmath>
#include <map>
#include <sstream>
#include <utility>

#include "apps/cli/process.h"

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

std::string andMore(size_t count, const std::string& noun, bool has_json) {
  return "and " + std::to_string(count) + " " + noun + (count == 1 ? "" : "s") +
         (has_json ? "; the JSON" : "; --json") + " lists them all";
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

/// "1:05"
std::string clockText(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  return std::to_string(whole / 60) + (whole % 60 < 10 ? ":0" : ":") + std::to_string(whole % 60);
}

}  // namespace

void Console::print(const std::string& text) {
  showWarnings();
  clearProgress();
  out_ << printable(text);
}

void Console::print(const Summary& summary) {
  showWarnings();
  if (unshown_warnings_ > 0) note(andMore(unshown_warnings_, "more warning", json_));
  print(json_ ? summary.json + "\n" : summary.text);
}

void Console::note(const std::string& text) {
  showWarnings();
  writeLine(text);
}

void Console::writeLine(const std::string& text) {
  clearProgress();
  err_ << printable(text) << '\n';
}

void Console::showWarnings() {
  const std::vector<std::string> waiting = std::exchange(waiting_warnings_, {});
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
      writeLine("warning: " + warning + " (" + andMore(covered - 1, "similar warning", json_) +
                ")");
    }
  }
}

void Console::show(const Progress& progress) {
  showWarnings();
  if (!is_terminal_) return;
  std::ostringstream line;
  line << '\r' << progress.stage << ' ';
  if (progress.total > 0) {
    constexpr size_t kWidth = 20;
    const size_t filled = kWidth * std::min(progress.done, progress.total) / progress.total;
    line << '[' << std::string(filled, '#') << std::string(kWidth - filled, '.') << "] "
         << progress.done << " of " << progress.total << ", ";
  }
  line << clockText(progress.elapsed_s);
  if (progress.remaining_s)
    line << ", about " << clockText(std::ceil(*progress.remaining_s)) << " left";
  // A volume that is being saved is finished first, which must not look like a signal gone unheard.
  if (InterruptGuard::interrupted()) line << "; stopping";
  shows_progress_ = true;
  err_ << line.str() + "\x1b[K" << std::flush;
}

void Console::clearProgress() {
  if (std::exchange(shows_progress_, false)) err_ << "\r\x1b[K" << std::flush;
}

RunObserver Console::observer() {
  return {.warn = [this](const std::string& text) { warn(text); },
          .note = [this](const std::string& text) { note(text); },
          .result_line =
              [this](const std::string& text) {
                if (!json_) print(text + "\n");
                (void)flush();
              },
          .progress = [this](const Progress& progress) { show(progress); },
          .should_stop = InterruptGuard::interrupted,
          .naming = Naming::kFlags};
}

bool Console::flush() {
  showWarnings();
  clearProgress();
  return out_.flush().good() && err_.flush().good();
}

}  // namespace tsdf
