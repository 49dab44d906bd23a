#pragma once

#include "base/stopping.h"
#include "io/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {

using Words = std::vector<std::string_view>;

/// Reads the lines of a cloud or mesh file as words between blanks. It does not own the text.
class WordReader {
 public:
  WordReader(std::string_view text, std::string file) : where(std::move(file)), left_(text) {}

  /// Reads the next line that has words before any `comment` mark. Returns false at the end.
  bool next(Words& words, char comment = '\n') {
    for (words.clear(); words.empty() && !left_.empty(); ++line_) {
      throwIfStopped(line_);
      std::string_view text = left_.substr(0, left_.find('\n'));
      left_.remove_prefix(std::min(text.size() + 1, left_.size()));
      for (text = text.substr(0, text.find(comment)); !(text = trimmed(text)).empty();) {
        words.push_back(text.substr(0, text.find_first_of(" \t")));
        text.remove_prefix(words.back().size());
      }
    }
    return !words.empty();
  }

  [[nodiscard]] std::string_view left() const { return left_; }

  /// Throws InputError with the file, the line that was read last, and the cause.
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(
        concat(where, ", line ", line_, ": ", cause, ". Correct it, or export the file again."));
  }

  const std::string where;

 private:
  std::string_view left_;
  size_t line_ = 0;
};

}  // namespace tsdf
