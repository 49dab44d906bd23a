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
    /// The count of fields, with the empty ones at the line's end that `fields` leaves out.
    [[nodiscard]] size_t cells() const;
  };

  /// A comment without its mark, a title or a heading. Heading::find() tells which it is.
  struct Remark {
    size_t line = 0;
    std::string text;
    bool is_comment = false;
  };

  /// With kNumbers, lines of words before the first line of numbers are remarks, not rows.
  enum class Content : uint8_t { kNumbers, kWords };

  /// A .npy file gives a row for each index of its first axis.
  explicit Table(const Path& path, Content content = Content::kNumbers);
  Table(std::string_view text, std::string name, Content content = Content::kNumbers,
        size_t first_line = 1);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<Remark>& remarks() const { return remarks_; }
  /// How many columns with no data were dropped from the left of all rows.
  [[nodiscard]] size_t margin() const { return margin_; }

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
  void dropMargin();

  std::string name_;
  std::vector<Row> rows_;
  std::vector<Remark> remarks_;
  size_t margin_ = 0;
};

}  // namespace tsdf
