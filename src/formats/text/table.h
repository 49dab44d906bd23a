#pragma once

#include "base/text.h"

namespace tsdf {

/// Rows of fields from a text file, as people and their programs write them: split by spaces, tabs,
/// commas or semicolons, with comments, blank lines, quotes, brackets, headings and decimal commas.
/// Failures throw InputError with the file and the line.
class Table {
 public:
  struct Row {
    size_t line = 0;
    std::string text;
    std::vector<std::string> fields;
    /// Where each field starts in `text`.
    std::vector<size_t> starts;

    /// The line from that field on, for a file name that may hold spaces.
    [[nodiscard]] std::string rest(size_t field) const;
  };

  /// With kNumbers, lines of words before the first line of numbers are headings, not rows.
  enum class Content : uint8_t { kNumbers, kWords };

  explicit Table(const Path& path, Content content = Content::kNumbers);
  Table(std::string_view text, std::string name, Content content = Content::kNumbers);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  /// The fields of the last heading or comment before the first row, in lower case.
  [[nodiscard]] const std::vector<std::string>& heading() const { return heading_; }

  /// "poses.txt, line 7"
  [[nodiscard]] std::string where(const Row& row) const;
  [[nodiscard]] double number(const Row& row, size_t field) const;
  /// A number that must be finite.
  [[nodiscard]] double time(const Row& row, size_t field) const;
  [[nodiscard]] std::vector<double> numbers(const Row& row) const;
  [[nodiscard]] std::vector<double> allNumbers() const;
  /// `meaning` lists the fields, for the message.
  void requireFields(const Row& row, size_t least, size_t most, std::string_view meaning) const;

 private:
  std::string name_;
  std::vector<Row> rows_;
  std::vector<std::string> heading_;
};

}  // namespace tsdf
