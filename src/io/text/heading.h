#pragma once

// The one rule for a table's heading: what is understood is used, and what is not is an error.

#include <optional>

#include "io/text/table.h"

namespace tsdf {

/// A column's name, taken apart: "field.pose.PositionX [mm]" has four words and the unit "mm".
struct Column {
  /// In lower case. A run of digits is a word of its own.
  std::vector<std::string> words;
  std::string unit;
};

/// What a column holds. An empty role marks a column that the reader has no use for.
struct Meaning {
  std::string role;
  /// Where several columns could have a role, the most certain one has it.
  int certainty = 0;
};

using Vocabulary = Meaning (*)(const Column&);

/// Whether `word` is in a list with spaces between its words.
bool isAmong(std::string_view word, std::string_view list);

/// The unit that the heading of a one-column list of times states, as in "time [ms]".
std::optional<double> unitsPerSecondOfList(const Table& table);

class Heading {
 public:
  /// Finds the line that names the fields of `row`, or nothing if the table has only titles and
  /// prose. Throws InputError if there is a heading that does not fit the row. `cure` ends every
  /// error's message.
  static std::optional<Heading> find(const Table& table, const Table::Row& row,
                                     Vocabulary vocabulary, std::string cure);

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  /// The most certain fields for a role.
  [[nodiscard]] std::vector<size_t> candidates(std::string_view role) const;
  /// The field with that role, if there is one. Several are an error.
  [[nodiscard]] std::optional<size_t> field(std::string_view role) const;
  [[nodiscard]] size_t neededField(std::string_view role) const;

  /// How many of the field's unit make a metre or a second, or nothing if it states no unit. A unit
  /// of another kind is an error.
  [[nodiscard]] std::optional<double> unitsPerMetre(size_t field) const;
  [[nodiscard]] std::optional<double> unitsPerSecond(size_t field) const;
  /// Throws if the field, which holds a pure number or pixels, states a unit that says otherwise.
  void requireNoUnit(size_t field) const;

  /// Throws unless the row has a cell for each column, and no more.
  void requireFit(const Table::Row& row) const;
  /// Throws InputError, which shows the heading.
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  [[noreturn]] void refuseUnit(size_t field) const;

  std::string where_;
  std::string text_;
  std::string cure_;
  std::vector<Column> columns_;
  std::vector<Meaning> meanings_;
};

}  // namespace tsdf
