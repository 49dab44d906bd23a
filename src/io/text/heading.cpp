#include "io/text/heading.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "io/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

struct Unit {
  std::string_view spellings;
  double per_base_unit;
};

constexpr Unit kLengths[] = {{"m meter meters metre metres", 1},
                             {"cm centimeter centimeters centimetre centimetres", 100},
                             {"mm millimeter millimeters millimetre millimetres", 1000}};
constexpr Unit kTimes[] = {
    {"s sec secs second seconds", 1},
    {"ms msec msecs millis millisecond milliseconds", 1e3},
    {"us \xC2\xB5s \xCE\xBCs usec usecs micros microsecond microseconds", 1e6},
    {"ns nsec nsecs nanos nanosec nanosecs nanosecond nanoseconds", 1e9}};
/// These are known so that "x_ft" is refused, and not taken for metres.
constexpr std::string_view kOtherUnits = "km dm um ft feet inch inches deg degrees rad radians";

std::optional<double> lookUp(std::span<const Unit> units, std::string_view spelling) {
  for (const Unit& unit : units) {
    if (isAmong(spelling, unit.spellings)) return unit.per_base_unit;
  }
  return std::nullopt;
}

bool isUnit(const std::string& word) {
  return lookUp(kLengths, word) || lookUp(kTimes, word) || isAmong(word, kOtherUnits);
}

/// Words end at punctuation, between letters and digits, and before a capital as in "posX".
std::vector<std::string> wordsOf(std::string_view name) {
  enum class Kind : uint8_t { kOther, kDigit, kLower, kUpper };
  std::vector<std::string> words;
  Kind last = Kind::kOther;
  for (const char letter : name) {
    Kind kind = Kind::kOther;
    if (letter >= '0' && letter <= '9') kind = Kind::kDigit;
    if (letter >= 'A' && letter <= 'Z') kind = Kind::kUpper;
    if ((letter >= 'a' && letter <= 'z') || static_cast<uint8_t>(letter) > 127) kind = Kind::kLower;
    if (kind != Kind::kOther) {
      if (kind != last && (last != Kind::kUpper || kind != Kind::kLower)) words.emplace_back();
      words.back() += letter;
    }
    last = kind;
  }
  for (std::string& word : words) word = lowerCase(word);
  return words;
}

/// The unit is in brackets, or is the last word, as in "time_ms" and "x in mm".
Column columnOf(std::string_view name) {
  const size_t open = std::min(name.find_first_of("[("), name.size());
  Column column{wordsOf(name.substr(0, open)), join(wordsOf(name.substr(open)), " ")};
  std::vector<std::string>& words = column.words;
  // "q[0]" and "position(x)" hold no unit.
  if (isAmong(column.unit, "x y z w 0 1 2 3") && words.size() == 1 && words[0].back() != 'x' &&
      words[0].back() != 'y' && words[0].back() != 'z' && words[0].back() != 'w') {
    words.push_back(std::exchange(column.unit, ""));
  }
  if (column.unit.empty() && words.size() > 1 && isUnit(words.back())) {
    column.unit = words.back();
    words.pop_back();
    if (words.back() == "in") words.pop_back();
  }
  if (column.unit.starts_with("in ")) column.unit.erase(0, 3);
  return column;
}

/// Splits at the separators outside brackets. Blanks that separate leave no empty names, and do not
/// part a name from its unit.
std::vector<std::string> namesOf(std::string_view text, std::string_view separators) {
  const bool by_blanks = separators.starts_with(' ');
  std::vector<std::string> names(1);
  bool in_brackets = false;
  for (const char letter : text) {
    if (letter == '[' || letter == '(') {
      in_brackets = true;
      if (by_blanks && names.size() > 1 && names.back().empty()) names.pop_back();
    }
    if (letter == ']' || letter == ')') in_brackets = false;
    if (in_brackets || separators.find(letter) == std::string_view::npos) {
      names.back() += letter;
    } else if (!by_blanks || !names.back().empty()) {
      names.emplace_back();
    }
  }
  return names;
}

/// A label such as "Format:" may come before the names.
std::string afterLabel(const std::string& text) { return text.substr(text.find(':') + 1); }

std::string withoutBrackets(std::string text) {
  for (const char bracket : {'[', ']', '(', ')'}) std::ranges::replace(text, bracket, ' ');
  return text;
}

/// Writes "position(x y z)" as "position.x position.y position.z".
std::string withGroupsSpelledOut(const std::string& text) {
  std::string spelled;
  size_t done = 0;
  for (size_t open = 0; (open = text.find_first_of("[(", done)) != std::string::npos;) {
    const size_t close = std::min(text.find_first_of("])", open), text.size() - 1);
    const std::vector<std::string> parts = wordsOf(text.substr(open, close - open));
    const std::string_view before = trimmed(std::string_view(text).substr(done, open - done));
    const size_t name_start = before.find_last_of(" ,;\t") + 1;
    const bool is_group = parts.size() >= 3 && std::ranges::all_of(parts, [](const auto& part) {
                            return isAmong(part, "x y z w");
                          });
    spelled +=
        is_group ? concat(" ", before.substr(0, name_start)) : text.substr(done, close + 1 - done);
    for (size_t i = 0; i < parts.size() && is_group; ++i)
      spelled += concat(" ", before.substr(name_start), ".", parts[i]);
    done = close + 1;
  }
  return spelled + text.substr(done);
}

/// One way to take a line apart into columns.
struct Reading {
  const Table::Remark* remark = nullptr;
  std::vector<Column> columns;
  /// Whether commas, semicolons or tabs part the names, as they seldom do every word of prose.
  bool is_list = false;
  bool fits = false;
  size_t known_roles = 0;
};

bool fits(size_t columns, const Table::Row& row) {
  return columns >= row.fields.size() && columns <= row.cells();
}

/// R and pandas print the rows' numbers under no name.
bool startsWithRowNumbers(const Table& table) {
  const auto& rows = table.rows();
  const double first = parseNumber(rows[0].fields[0]).value_or(-1);
  if (rows.size() < 2 || (first != 0 && first != 1)) return false;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].fields[0] != toText(static_cast<size_t>(first) + i)) return false;
  }
  return true;
}

/// Prose may follow a known name for each field, unless it names another column or a unit.
void dropTrailingProse(std::vector<std::string>& names, size_t fields, Vocabulary vocabulary) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (vocabulary(columnOf(names[i])).role.empty() != (i >= fields)) return;
    if (i >= fields && std::ranges::any_of(wordsOf(names[i]), isUnit)) return;
  }
  names.resize(std::min(names.size(), fields));
}

Reading readingOf(std::string_view text, std::string_view separators, const Table& table,
                  const Table::Row& row, Vocabulary vocabulary) {
  Reading reading;
  std::vector<std::string> names = namesOf(text, separators);
  const bool by_blanks = separators.starts_with(' ');
  if (by_blanks) std::erase_if(names, [](const auto& name) { return wordsOf(name).empty(); });
  if (by_blanks && namesOf(text, ",;\t").size() < row.fields.size())
    dropTrailingProse(names, row.fields.size(), vocabulary);
  // The margin's names go with it, unless one shows that a needed column is empty.
  for (size_t i = 0; !by_blanks && i < table.margin() && names.size() > row.fields.size(); ++i) {
    if (vocabulary(columnOf(names[0])).role.empty()) names.erase(names.begin());
  }
  while (names.size() > row.fields.size() && wordsOf(names.back()).empty()) names.pop_back();

  std::set<std::string> roles;
  size_t single_words = 0;
  for (const std::string& name : names) {
    const Column& column = reading.columns.emplace_back(columnOf(name));
    roles.insert(vocabulary(column).role);
    if (!column.words.empty() && trimmed(name).find(' ') == std::string_view::npos) ++single_words;
  }
  roles.erase("");
  reading.known_roles = roles.size();
  reading.is_list = !by_blanks && single_words >= 3;
  if (roles.size() >= 4 && names.size() + 1 == row.fields.size() && startsWithRowNumbers(table))
    reading.columns.emplace(reading.columns.begin());
  reading.fits = fits(reading.columns.size(), row);
  return reading;
}

bool isHeading(const Reading& reading) {
  const size_t known = reading.known_roles;
  if (known >= 6 || (known >= 4 && 2 * known > reading.columns.size())) return true;
  if (!reading.remark->is_comment && reading.is_list) return true;
  const auto named = std::ranges::count_if(reading.columns,
                                           [](const Column& each) { return !each.words.empty(); });
  if (!reading.fits || named < 3) return false;
  return !reading.remark->is_comment || reading.is_list ||
         known >= (reading.columns.size() > 4 ? 3U : 2U);
}

auto meritOf(const Reading& reading) {
  return std::tuple(reading.fits && reading.known_roles >= 3, reading.known_roles, reading.fits);
}

Reading bestReading(const Table::Remark& remark, const Table& table, const Table::Row& row,
                    Vocabulary vocabulary) {
  const std::string after_label = afterLabel(remark.text);
  // Brackets may group names, as in "[x y z]".
  const std::string ungrouped = withoutBrackets(after_label);
  std::optional<Reading> best;
  for (const std::string& text :
       {remark.text, after_label, ungrouped, withGroupsSpelledOut(after_label)}) {
    for (const std::string_view separators : {",;\t", " ,;\t"}) {
      Reading reading = readingOf(text, separators, table, row, vocabulary);
      if (text != after_label && text != remark.text && !reading.fits) continue;
      if (!best || meritOf(reading) > meritOf(*best)) best = std::move(reading);
    }
  }
  Reading found = std::move(best).value_or(Reading{});
  found.remark = &remark;
  return found;
}

/// Spreadsheets and loggers may put the units on a line of their own, under the names.
void takeUnits(const Reading& line, std::vector<Column>& columns) {
  std::vector<std::string> units;
  if (line.columns.size() > 1) {
    for (const Column& cell : line.columns)
      units.push_back(cell.unit.empty() ? join(cell.words, " ") : cell.unit);
  } else {
    // Between blanks, a dash holds the place of a column with no unit.
    for (const std::string& cell : namesOf(withoutBrackets(afterLabel(line.remark->text)), " "))
      units.push_back(join(wordsOf(cell), " "));
  }
  const auto stated = std::ranges::count_if(units, [](const auto& unit) { return !unit.empty(); });
  const auto known = std::ranges::count_if(units, isUnit);
  const bool is_units = (known >= 2 && 2 * known >= stated && units.size() >= 4) ||
                        (!line.remark->is_comment && line.fits && stated >= 3);
  for (size_t i = 0; is_units && i < std::min(units.size(), columns.size()); ++i) {
    if (columns[i].unit.empty()) columns[i].unit = units[i];
  }
}

bool nameAlike(const Reading& a, const Reading& b) {
  return std::ranges::equal(a.columns, b.columns, [](const Column& one, const Column& other) {
    return one.words == other.words && one.unit == other.unit;
  });
}

}  // namespace

bool isAmong(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    const size_t end = std::min(list.find(' '), list.size());
    if (list.substr(0, end) == word) return true;
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return false;
}

std::optional<double> unitsPerSecondOfList(const Table& table) {
  std::optional<double> units;
  for (const Table::Remark& remark : table.remarks()) {
    const Column column = columnOf(remark.text);
    if (const auto stated = lookUp(kTimes, column.unit); stated && column.words.size() <= 2)
      units = stated;
  }
  return units;
}

std::optional<Heading> Heading::find(const Table& table, const Table::Row& row,
                                     Vocabulary vocabulary, std::string cure) {
  std::vector<Reading> lines;
  lines.reserve(table.remarks().size());
  for (const Table::Remark& remark : table.remarks()) {
    // Rows that were made comments may be many, and are no headings.
    const bool is_old_row =
        remark.line > row.line &&
        remark.text.find_first_not_of("0123456789+-.eE,; \t") == std::string::npos;
    if (!is_old_row) lines.push_back(bestReading(remark, table, row, vocabulary));
  }
  const Reading* best = nullptr;
  for (const Reading& line : lines) {
    if (line.remark->line > row.line || !isHeading(line)) continue;
    if (best == nullptr || meritOf(line) >= meritOf(*best)) best = &line;
  }
  if (best == nullptr) return std::nullopt;

  Heading heading;
  heading.where_ = concat(table.name(), ", line ", best->remark->line);
  heading.text_ = best->remark->text;
  heading.cure_ = std::move(cure);
  heading.columns_ = best->columns;
  for (const Column& column : best->columns) heading.meanings_.push_back(vocabulary(column));
  heading.requireFit(row);
  for (const Reading& line : lines) {
    const size_t number = line.remark->line;
    if (number > best->remark->line && number < row.line) takeUnits(line, heading.columns_);
    if (number > row.line && line.fits && line.known_roles >= 4 && !nameAlike(line, *best))
      heading.refuse(concat("differs from that on line ", number));
  }
  return heading;
}

std::vector<size_t> Heading::candidates(std::string_view role) const {
  std::vector<size_t> fields;
  for (size_t i = 0; i < meanings_.size(); ++i) {
    if (meanings_[i].role != role) continue;
    const int best = fields.empty() ? meanings_[i].certainty : meanings_[fields[0]].certainty;
    if (meanings_[i].certainty > best) fields.clear();
    if (meanings_[i].certainty >= best) fields.push_back(i);
  }
  return fields;
}

std::optional<size_t> Heading::field(std::string_view role) const {
  const std::vector<size_t> fields = candidates(role);
  if (fields.size() > 1)
    refuse(concat("has columns ", fields[0] + 1, " and ", fields[1] + 1, " that could be ", role));
  return fields.empty() ? std::nullopt : std::optional(fields[0]);
}

size_t Heading::neededField(std::string_view role) const {
  if (const auto found = field(role)) return *found;
  refuse(concat("has no column for ", role));
}

std::optional<double> Heading::unitsPerMetre(size_t field) const {
  const auto units = lookUp(kLengths, columns_[field].unit);
  if (!units && !columns_[field].unit.empty()) refuseUnit(field);
  return units;
}

std::optional<double> Heading::unitsPerSecond(size_t field) const {
  const auto units = lookUp(kTimes, columns_[field].unit);
  if (!units && !columns_[field].unit.empty()) refuseUnit(field);
  return units;
}

void Heading::requireNoUnit(size_t field) const {
  if (std::ranges::any_of(wordsOf(columns_[field].unit), isUnit)) refuseUnit(field);
}

void Heading::requireFit(const Table::Row& row) const {
  if (fits(columns_.size(), row)) return;
  refuse(concat("names ", countText(columns_.size(), "column"), ", and line ", row.line, " has ",
                countText(row.fields.size(), "field")));
}

void Heading::refuse(const std::string& cause) const {
  constexpr size_t kLongest = 240;
  std::string shown(trimmed(std::string_view(text_).substr(0, kLongest)));
  std::ranges::replace_if(
      shown, [](char letter) { return static_cast<uint8_t>(letter) < ' '; }, ' ');
  throw InputError(concat(where_, ": the heading '", shown,
                          text_.size() > kLongest ? "...' " : "' ", cause, ". ", cure_));
}

void Heading::refuseUnit(size_t field) const {
  refuse(concat("gives column ", field + 1, " the unit ", quotedText(columns_[field].unit),
                ", which cannot be used for ", meanings_[field].role));
}

}  // namespace tsdf
