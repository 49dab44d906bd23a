#include "io/text/table.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/file.h"
#include "io/npy_array.h"
#include "io/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

constexpr std::string_view kBlanks = " \t[]";

bool isOneOf(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

/// A spreadsheet's failed cell starts with # too. As a comment, its row would vanish.
bool startsComment(std::string_view text) {
  for (const std::string_view cell : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}) {
    if (text.starts_with(cell)) return false;
  }
  return text.starts_with('#');
}

/// A separator at the start, or after another, leaves an empty field: dropping it would shift the
/// columns after it.
Table::Row split(std::string_view text, size_t line, std::string_view separators) {
  Table::Row row{line, std::string(text), {}, {}};
  bool field_due = true;
  for (size_t at = 0; at < text.size();) {
    if (isOneOf(text[at], kBlanks)) {
      ++at;
      continue;
    }
    if (startsComment(text.substr(at))) break;
    const size_t start = at;
    std::string_view field;
    if (isOneOf(text[at], separators)) {
      ++at;
      if (!std::exchange(field_due, true)) continue;
    } else if (text[at] == '"' && text.find('"', at + 1) != std::string_view::npos) {
      at = text.find('"', at + 1) + 1;
      field = trimmed(text.substr(start + 1, at - start - 2));
      field_due = false;
    } else {
      while (at < text.size() && !isOneOf(text[at], kBlanks) && !isOneOf(text[at], separators))
        ++at;
      field = text.substr(start, at - start);
      field_due = false;
    }
    row.fields.emplace_back(field);
    row.starts.push_back(start);
  }
  while (!row.fields.empty() && row.fields.back().empty()) row.fields.pop_back();
  return row;
}

std::string withDecimalPoint(std::string field) {
  std::ranges::replace(field, ',', '.');
  return field;
}

/// Commas are decimal where something else parts the fields, and every comma sits inside a number.
Table::Row splitLine(std::string_view text, size_t line) {
  Table::Row row = split(text, line, ";");
  if (text.find(',') == std::string_view::npos) return row;
  const bool decimal =
      row.fields.size() > 1 && std::ranges::all_of(row.fields, [](const auto& field) {
        if (field.find(',') == std::string::npos) return true;
        return !field.starts_with(',') && !field.ends_with(',') &&
               parseNumber(withDecimalPoint(field));
      });
  if (!decimal) row = split(text, line, ",;");
  // Where commas separate the fields, only a quoted field can hold a decimal comma.
  for (std::string& field : row.fields) {
    if (parseNumber(withDecimalPoint(field))) field = withDecimalPoint(field);
  }
  return row;
}

size_t leadingEmptyFields(const Table::Row& row) {
  const auto first =
      std::ranges::find_if(row.fields, [](const auto& field) { return !field.empty(); });
  return static_cast<size_t>(first - row.fields.begin());
}

bool isWords(const Table::Row& row) {
  const auto is_number = [](const std::string& field) { return parseNumber(field).has_value(); };
  if (row.text.find_first_not_of("-=_*+|:,; \t") == std::string::npos) return true;
  // A damaged first row must not pass for a heading, or all later rows would shift.
  const std::string& first = row.fields[leadingEmptyFields(row)];
  return !isOneOf(first[0], "0123456789+-.") && !is_number(first) &&
         2 * static_cast<size_t>(std::ranges::count_if(row.fields, is_number)) <= row.fields.size();
}

/// pandas heads columns that have no names with ",0,1,2", and starts each row with its index.
bool isPandasNumbering(const Table::Row& row) {
  for (size_t field = 1; field < row.fields.size(); ++field) {
    if (row.fields[field] != toText(field - 1)) return false;
  }
  return row.fields.size() > 3 && row.fields[0].empty();
}

}  // namespace

std::string Table::Row::rest(size_t field) const {
  if (field + 1 == fields.size()) return fields[field];
  const std::string_view tail = std::string_view(text).substr(starts[field]);
  return std::string(
      tail.substr(0, starts[fields.size() - 1] - starts[field] + fields.back().size()));
}

size_t Table::Row::cells() const {
  return starts.size() + (text.ends_with(',') || text.ends_with(';') ? 1 : 0);
}

Table::Table(const Path& path, Content content)
    : Table(extensionOf(path) == ".npy" ? readArrayAsText(path) : readText(path), toText(path),
            content) {}

Table::Table(std::string_view text, std::string name, Content content, size_t first_line)
    : name_(std::move(name)) {
  for (size_t line = first_line; !text.empty(); ++line) {
    const size_t end = std::min(text.find('\n'), text.size());
    std::string_view words = trimmed(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    // Open3D writes no line end after this heading.
    if (words.starts_with("# TUM trajectory") && words.find("<qw>") != std::string_view::npos)
      words.remove_prefix(words.find("<qw>") + 4);
    const bool comment = startsComment(words) || words.starts_with('%') || words.starts_with("//");
    if (comment) words.remove_prefix(std::min(words.find_first_not_of("#%/"), words.size()));
    Row row = splitLine(words, line);
    if (row.fields.empty()) continue;
    if (comment || (rows_.empty() && content == Content::kNumbers && isWords(row))) {
      remarks_.push_back({line, std::move(row.text), comment});
    } else {
      rows_.push_back(std::move(row));
    }
  }
  dropMargin();
}

void Table::dropMargin() {
  if (rows_.empty()) return;
  if (rows_.size() > 1 && isPandasNumbering(rows_[0]) && !rows_[1].fields[0].empty()) {
    rows_.erase(rows_.begin());
    margin_ = 1;
  } else {
    margin_ = SIZE_MAX;
    for (const Row& row : rows_) margin_ = std::min(margin_, leadingEmptyFields(row));
  }
  for (Row& row : rows_) {
    const auto count = static_cast<ptrdiff_t>(std::min(margin_, row.fields.size() - 1));
    row.fields.erase(row.fields.begin(), row.fields.begin() + count);
    row.starts.erase(row.starts.begin(), row.starts.begin() + count);
  }
}

std::string Table::where(const Row& row) const { return concat(name_, ", line ", row.line); }

double Table::number(const Row& row, size_t field) const {
  const std::string_view text = field < row.fields.size() ? row.fields[field] : std::string_view();
  if (const auto number = parseNumber(text)) return *number;
  throw InputError(
      concat(where(row), ": field ", field + 1, " is ", text.empty() ? "empty" : quotedText(text),
             ", where a number belongs. Correct it, or make the line a comment with #."));
}

double Table::time(const Row& row, size_t field) const {
  if (std::isfinite(number(row, field))) return number(row, field);
  throw InputError(where(row) + ": the time is not finite. Remove the line.");
}

std::vector<double> Table::numbers(const Row& row) const {
  std::vector<double> all(row.fields.size());
  for (size_t field = 0; field < all.size(); ++field) all[field] = number(row, field);
  return all;
}

std::vector<double> Table::allNumbers() const {
  std::vector<double> all;
  for (const Row& row : rows_) {
    for (const double number : numbers(row)) all.push_back(number);
  }
  return all;
}

void Table::requireFields(const Row& row, size_t least, size_t most,
                          std::string_view meaning) const {
  if (row.fields.size() >= least && row.fields.size() <= most) return;
  throw InputError(concat(where(row), ": the line has ", countText(row.fields.size(), "field"),
                          ", and must hold ", meaning,
                          ". Correct it, or copy the file again if it is cut off."));
}

}  // namespace tsdf
