#include "io/datasets/pose_columns.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/file.h"
#include "io/datasets/folder.h"
#include "io/text/heading.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kCure =
    "Name the columns as in 'time [s], tx [m], ty [m], tz [m], qx, qy, qz, qw', or put # before a "
    "title.";
constexpr std::string_view kAxes = "x y z w";
constexpr std::string_view kPositions = "t p pos position trans translation loc location";
constexpr std::string_view kRotations = "q quat quaternion o ori orient orientation rot rotation";
/// A column with one of these words is about a pose or a time, and is not one.
constexpr std::string_view kDerived =
    "vel velocity speed twist linear angular rate acc accel acceleration gyro bias std stddev sd "
    "sigma var variance cov covariance err error delta scale exposure processing latency";

bool hasAny(const Words& words, std::string_view list) {
  return std::ranges::any_of(words, [&](const std::string& word) { return isAmong(word, list); });
}

/// Reads "tx", "pose.rotation.w", "x_pos" and "p_RS_R_x". The word nearest the axis decides.
Meaning axisMeaning(Words words) {
  const std::string stem = words.back().substr(0, words.back().size() - 1);
  if (isAmong(stem, kPositions) || isAmong(stem, kRotations) || stem == "r") {
    words.push_back(words.back().substr(stem.size()));
    words[words.size() - 2] = stem;
  }
  if (isAmong(words.back(), kAxes)) std::ranges::reverse(words);
  const std::string& axis = words[0];
  if (!isAmong(axis, kAxes)) return {};
  for (const std::string& word : words) {
    if (isAmong(word, kRotations)) return {"q" + axis, 2};
    if (isAmong(word, kPositions)) return {"t" + axis, 2};
  }
  return {(axis == "w" || hasAny(words, "r") ? "q" : "t") + axis, words.size() == 1 ? 2 : 1};
}

/// Reads a quaternion's "q0" to "q3", of which q0 is the scalar, and a matrix's "r11" or "m_0_3".
Meaning indexedMeaning(Words words) {
  std::string digits;
  for (; !words.empty() && parseNumber(words.back()); words.pop_back())
    digits.insert(0, words.back());
  if (words.empty()) return {};
  if (isAmong(words.back(), "q quat quaternion") && isAmong(digits, "0 1 2 3"))
    return {concat('q', "wxyz"[digits[0] - '0']), 1};
  if (digits.size() == 2 && isAmong(words.back(), "r m t p a h rot rotation mat matrix pose"))
    return {"m" + digits, 1};
  return {};
}

Meaning poseMeaning(const Column& column) {
  const Words& words = column.words;
  if (words.empty() || hasAny(words, kDerived)) return {};
  if (isAmong(words.back(), "t ts time times stamp stamps timestamp timestamps sec secs seconds")) {
    // A ROS header has the time of the measurement, and the first column that of its arrival.
    const bool is_plain = words.size() == 1 || words == Words{"time", "stamp"};
    return {"time", hasAny(words, "header") ? 3 : is_plain ? 2 : 1};
  }
  if (words.size() == 1 && isAmong(words[0], "nsec nsecs nanosec nanosecs nanoseconds"))
    return {"nanoseconds", 1};
  if (std::ranges::all_of(
          words,
          [](const std::string& word) {
            return isAmong(word,
                           "frame image img scan cloud depth file filename name path id index idx "
                           "number num no");
          }) &&
      words != Words{"depth"}) {
    const bool is_file = hasAny(words, "file filename name path");
    return {"frame", is_file ? 3 : hasAny(words, "frame image img scan cloud") ? 2 : 1};
  }
  const Meaning meaning = axisMeaning(words);
  return meaning.role.empty() ? indexedMeaning(words) : meaning;
}

std::string_view cellOf(const Table::Row& row, size_t field) {
  return field < row.fields.size() ? row.fields[field] : std::string_view();
}

/// Whether each row has a name of its own in that field. A date or a time of day is none.
bool holdsNames(const Table& table, size_t field) {
  std::set<std::string_view> seen;
  return std::ranges::all_of(table.rows(), [&](const Table::Row& row) {
    const std::string_view cell = cellOf(row, field);
    return !cell.empty() && !cell.starts_with('#') && !parseNumber(cell) &&
           cell.find(':', 2) == std::string_view::npos && seen.insert(cell).second;
  });
}

bool holdsFrameNumbers(const Table& table, size_t field) {
  std::set<double> seen;
  return std::ranges::all_of(table.rows(), [&](const Table::Row& row) {
    const double number = parseNumber(cellOf(row, field)).value_or(-1);
    return number >= 0 && number < 1e15 && number == std::floor(number) &&
           seen.insert(number).second;
  });
}

bool rises(const Table& table, size_t field) {
  const auto fails_to_rise = [&](const Table::Row& a, const Table::Row& b) {
    return !(parseNumber(cellOf(a, field)) < parseNumber(cellOf(b, field)));
  };
  const auto& rows = table.rows();
  return rows.size() > 1 && std::ranges::adjacent_find(rows, fails_to_rise) == rows.end();
}

std::optional<PoseColumns::Time> timeByHeading(const Heading& heading) {
  const std::vector<size_t> fields = heading.candidates("time");
  if (fields.empty()) return std::nullopt;
  const std::vector<Column>& columns = heading.columns();
  PoseColumns::Time time{fields[0], heading.unitsPerSecond(fields[0])};
  // "stamp.sec" and "stamp.nanosec" are the two parts of one time.
  if (fields.size() == 2 && time.units_per_s == 1 &&
      columns[fields[0]].words == columns[fields[1]].words &&
      isAmong(columns[fields[1]].unit, "nsec nsecs nanosec nanosecs usec usecs")) {
    time.fraction_field = fields[1];
    time.fractions_per_s = heading.unitsPerSecond(fields[1]).value_or(1e9);
    return time;
  }
  time.field = heading.neededField("time");
  time.fraction_field = heading.field("nanoseconds");
  // `rostopic echo -p` starts each name with "field", and prints times in nanoseconds.
  const Words& words = columns[time.field].words;
  if (!time.units_per_s && words[0] == "field" && hasAny(words, "header")) time.units_per_s = 1e9;
  return time;
}

/// The elements count from 0 or from 1. The translation may have names of its own.
std::vector<size_t> matrixByHeading(const Heading& heading) {
  const size_t base = heading.field("m00") ? 0 : 1;
  const auto role = [&](size_t i) { return concat('m', base + i / 4, base + i % 4); };
  std::vector<size_t> fields(heading.field(role(15)) ? 16 : 12);
  for (size_t i = 0; i < fields.size(); ++i) {
    const bool by_axis = i < 12 && i % 4 == 3 && !heading.field(role(i));
    fields[i] = heading.neededField(by_axis ? concat('t', "xyz"[i / 4]) : role(i));
  }
  return fields;
}

/// The place of the translation's x, y or z among the numbers of a pose.
size_t placeOfAxis(const PoseColumns& columns, size_t axis) {
  return columns.pose.size() == 7 ? axis : 4 * axis + 3;
}

PoseColumns columnsByHeading(const Table& table, const Heading& heading) {
  for (const Table::Row& row : table.rows()) heading.requireFit(row);
  PoseColumns columns;
  if (heading.field("m11") && heading.candidates("qw").empty()) {
    columns.pose = matrixByHeading(heading);
  } else {
    for (const char* role : {"tx", "ty", "tz", "qx", "qy", "qz", "qw"}) {
      columns.pose.push_back(heading.neededField(role));
      if (role[0] == 'q') heading.requireNoUnit(columns.pose.back());
    }
  }
  // In "x y z [mm]" the one unit is that of all three.
  const auto unit_of = [&](size_t axis) {
    return heading.unitsPerMetre(columns.pose[placeOfAxis(columns, axis)]);
  };
  const double shared = unit_of(2).value_or(unit_of(0).value_or(unit_of(1).value_or(1)));
  for (size_t axis = 0; axis < 3; ++axis)
    columns.units_per_m[axis] = unit_of(axis).value_or(shared);

  columns.time = timeByHeading(heading);
  const std::vector<size_t> labels = heading.candidates("frame");
  if (!labels.empty() && holdsNames(table, labels[0])) columns.name = labels[0];
  if (!labels.empty() && holdsFrameNumbers(table, labels[0])) columns.number = labels[0];
  const Column& first = heading.columns()[0];
  if (columns.time || columns.name || columns.number || !poseMeaning(first).role.empty())
    return columns;
  if (holdsNames(table, 0)) columns.name = 0;
  if (!first.words.empty() && !isAmong(first.words[0], "unnamed seq row") && rises(table, 0))
    heading.refuse("has no column for the time, although the first one rises like one");
  return columns;
}

std::vector<size_t> fieldsFrom(size_t first, size_t count) {
  std::vector<size_t> fields(count);
  std::iota(fields.begin(), fields.end(), first);
  return fields;
}

PoseColumns columnsByCount(const Table& table) {
  const Table::Row& first = table.rows().front();
  const size_t width = first.fields.size();
  for (const Table::Row& row : table.rows())
    table.requireFields(row, width, width, concat(width, ", like line ", first.line));
  PoseColumns columns;
  // `ros2 topic echo --csv` prints no heading. After the seconds, the nanoseconds and a frame's
  // name, a PoseStamped has its pose, and an Odometry has one more name before it.
  if ((width == 10 || width == 89) && !parseNumber(first.fields[2])) {
    columns.time = {0, 1, 1};
    columns.pose = fieldsFrom(width == 10 ? 3 : 4, 7);
    return columns;
  }
  if (holdsNames(table, 0)) columns.name = 0;
  const size_t start = columns.name ? 1 : 0;
  for (const size_t count : {7U, 12U, 16U}) {
    if (width - start == count + 1) columns.time = PoseColumns::Time{start};
    if (width - start == count || columns.time) {
      columns.pose = fieldsFrom(width - count, count);
      return columns;
    }
  }
  table.requireFields(first, 0, 0,
                      "a pose: [time] tx ty tz qx qy qz qw, or 12 or 16 numbers of a matrix");
  return columns;
}

double timeInRow(const Table& table, const Table::Row& row, const PoseColumns::Time& time) {
  const double number = table.time(row, time.field);
  const double whole_s = time.units_per_s ? number / *time.units_per_s : inSeconds(number);
  if (!time.fraction_field) return whole_s;
  return std::floor(whole_s) +
         std::fmod(table.time(row, *time.fraction_field), time.fractions_per_s) /
             time.fractions_per_s;
}

}  // namespace

PoseColumns poseColumnsOf(const Table& table) {
  const auto heading = Heading::find(table, table.rows().front(), poseMeaning, kCure);
  return heading ? columnsByHeading(table, *heading) : columnsByCount(table);
}

void requireNoPoseHeading(const Table& table) {
  // A title may well have as many words as a matrix has columns, so only known names count here.
  const auto names_a_column = [](const Table::Remark& remark) {
    const Table words(remark.text, "", Table::Content::kWords);
    return !words.rows().empty() &&
           std::ranges::any_of(words.rows()[0].fields, [](const auto& name) {
             return isAmong(lowerCase(name), "x tx qx mm cm");
           });
  };
  if (std::ranges::none_of(table.remarks(), names_a_column)) return;
  if (const auto heading = Heading::find(table, table.rows().front(), poseMeaning, kCure))
    heading->refuse("has too few columns for a pose");
}

ListedPose poseInRow(const Table& table, const Table::Row& row, const PoseColumns& columns) {
  std::vector<double> n;
  n.reserve(columns.pose.size());
  const std::optional<double> time_s =
      columns.time ? std::optional(timeInRow(table, row, *columns.time)) : std::nullopt;
  for (const size_t field : columns.pose) n.push_back(table.number(row, field));
  for (size_t axis = 0; axis < 3; ++axis)
    n[placeOfAxis(columns, axis)] /= columns.units_per_m[axis];
  ListedPose listed;
  if (n.size() == 7) {
    const Quaternion rotation{n[6], {n[3], n[4], n[5]}};
    listed = poseFromQuaternion({n[0], n[1], n[2]}, rotation, table.where(row));
    if (listed.valid &&
        std::ranges::equal(std::span(columns.pose).subspan(3), fieldsFrom(columns.pose[3], 4))) {
      listed.as_xyzw = rotation;
    }
  } else {
    listed = poseFromMatrix(n, table.where(row));
  }
  listed.time_s = time_s;
  if (columns.name) {
    std::string name = row.fields[*columns.name];
    std::ranges::replace(name, '\\', '/');
    listed.file = pathOf(name);
  }
  if (columns.number) listed.number = static_cast<uint64_t>(table.number(row, *columns.number));
  return listed;
}

}  // namespace tsdf
