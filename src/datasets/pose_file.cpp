#include "datasets/pose_file.h"

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "datasets/folder.h"
#include "formats/text/json.h"
#include "formats/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

/// Where a line keeps its pose. By default it is "[time] tx ty tz qx qy qz qw".
struct Columns {
  std::optional<size_t> time;
  std::array<size_t, 3> position{};
  size_t w = 0;
  std::array<size_t, 3> xyz{};
};

/// A heading's names without units and punctuation: "q_RS_w []" becomes "qrsw".
std::vector<std::string> columnNames(const Table& table) {
  std::vector<std::string> names;
  for (std::string name : table.heading()) {
    std::erase_if(name, [](char letter) { return letter < 'a' || letter > 'z'; });
    if (name != "s" && name != "ns" && name != "m" && !name.empty()) names.push_back(name);
  }
  return names;
}

/// A heading that names the quaternion's parts is believed over the usual order.
std::optional<Columns> columnsByHeading(const Table& table) {
  const std::vector<std::string> names = columnNames(table);
  const auto find = [&](const auto& is_wanted) -> std::optional<size_t> {
    const auto found = std::ranges::find_if(names, is_wanted);
    return found != names.end() ? std::optional(found - names.begin()) : std::nullopt;
  };
  const auto is_rotation = [](const std::string& name) {
    return name.starts_with('q') || name.find("orientation") != std::string::npos ||
           name.starts_with("rot");
  };
  const auto part = [&](char axis, bool of_rotation) {
    return find([&](const std::string& name) {
      return name.back() == axis && is_rotation(name) == of_rotation && !name.ends_with("idx") &&
             !name.ends_with("index");
    });
  };
  const auto axes = [&](bool of_rotation) {
    const auto x = part('x', of_rotation);
    const auto y = part('y', of_rotation);
    const auto z = part('z', of_rotation);
    return x && y && z ? std::optional(std::array{*x, *y, *z}) : std::nullopt;
  };
  const auto w = part('w', true);
  const auto xyz = axes(true);
  const auto position = axes(false);
  if (!w || !xyz) return std::nullopt;
  const size_t fields = table.rows().front().fields.size();
  // A comment may hold more words than the columns' names.
  if (names.size() < fields || std::max(*w, std::ranges::max(*xyz)) >= fields) return std::nullopt;
  if (!position) {
    throw InputError(table.name() +
                     ": the heading names a quaternion, but no x, y and z. "
                     "Write the columns as: time tx ty tz qx qy qz qw.");
  }
  const auto time = find([](const std::string& name) {
    return name == "t" || name.find("time") != std::string::npos ||
           name.find("stamp") != std::string::npos;
  });
  return Columns{time, *position, *w, *xyz};
}

void readQuaternionLines(const Table& table, const Columns& at, Trajectory& trajectory) {
  for (const Table::Row& row : table.rows()) {
    const auto triple = [&](const std::array<size_t, 3>& fields) {
      return Double3{table.number(row, fields[0]), table.number(row, fields[1]),
                     table.number(row, fields[2])};
    };
    const Quaternion rotation{table.number(row, at.w), triple(at.xyz)};
    ListedPose& pose = trajectory.poses.emplace_back(
        poseFromQuaternion(triple(at.position), rotation, table.where(row)));
    if (pose.valid && at.xyz == std::array{at.w - 3, at.w - 2, at.w - 1}) pose.as_xyzw = rotation;
    if (at.time) pose.time_s = inSeconds(table.time(row, *at.time));
  }
}

void readMatrixLines(const Table& table, Trajectory& trajectory) {
  for (const Table::Row& row : table.rows()) {
    const std::vector<double> numbers = table.numbers(row);
    const bool timed = numbers.size() % 4 == 1;
    ListedPose& pose = trajectory.poses.emplace_back(
        poseFromMatrix(std::span(numbers).subspan(timed ? 1 : 0), table.where(row)));
    if (timed) pose.time_s = inSeconds(table.time(row, 0));
  }
}

/// Matrices of 4 lines, each after a line of 3 numbers in a Redwood .log. BALM keeps a time in the
/// last element.
void readMatrixBlocks(const Table& table, Trajectory& trajectory) {
  const auto& rows = table.rows();
  const size_t title_lines = rows.front().fields.size() == 3 ? 1 : 0;
  const size_t matrix_lines = rows.size() == 3 && title_lines == 0 ? 3 : 4;
  std::vector<double> corners;
  for (size_t first = 0; first < rows.size(); first += title_lines + matrix_lines) {
    if (first + title_lines + matrix_lines > rows.size()) {
      throw InputError(table.where(rows[first]) +
                       ": the file ends inside this matrix. Copy it again.");
    }
    if (title_lines > 0) table.requireFields(rows[first], 3, 3, "the 3 numbers before a matrix");
    std::vector<double> matrix;
    for (const Table::Row& row : std::span(rows).subspan(first + title_lines, matrix_lines)) {
      table.requireFields(row, 4, 4, "a matrix row of 4 numbers");
      for (const double number : table.numbers(row)) matrix.push_back(number);
    }
    corners.push_back(matrix_lines == 4 ? std::exchange(matrix.back(), 1.0) : 1.0);
    trajectory.poses.push_back(poseFromMatrix(matrix, table.where(rows[first])));
  }
  const auto is_time = [](double corner) {
    return std::isfinite(corner) && std::fabs(corner - 1) > 1e-4;
  };
  if (std::ranges::none_of(corners, is_time)) return;
  for (size_t i = 0; i < corners.size(); ++i) {
    trajectory.poses[i].time_s = std::isfinite(corners[i]) ? corners[i] : 0.0;
  }
}

/// Open3D's matrices are by columns, and from the world to the camera.
Trajectory readOpen3dTrajectory(const Path& file) {
  Trajectory trajectory{toText(file), {}};
  readJson(file, [&](const Json& json) {
    for (const Json& view : json.at("parameters")) {
      std::vector<double> n = numbersIn(view.at("extrinsic"));
      for (size_t i = 0; i < 16 && n.size() == 16; ++i) {
        if (i / 4 < i % 4) std::swap(n[i], n[i % 4 * 4 + i / 4]);
      }
      const std::string where =
          concat(file, ": parameters[", trajectory.poses.size(), "].extrinsic");
      ListedPose& listed = trajectory.poses.emplace_back(poseFromMatrix(n, where));
      listed.pose = listed.pose.inverse();
    }
  });
  return trajectory;
}

}  // namespace

Trajectory parseTrajectory(const Table& table) {
  if (table.rows().empty()) {
    throw InputError(table.name() + ": the file holds no poses. Check that it is the right one.");
  }
  Trajectory trajectory{table.name(), {}};
  const Table::Row& first = table.rows().front();
  const size_t width = first.fields.size();
  if (width == 3 || width == 4) {
    readMatrixBlocks(table, trajectory);
    return trajectory;
  }
  if (const auto columns = columnsByHeading(table)) {
    readQuaternionLines(table, *columns, trajectory);
    return trajectory;
  }
  for (const Table::Row& row : table.rows()) {
    table.requireFields(row, width, width, concat(width, ", like line ", first.line));
  }
  if (width == 7 || width == 8) {
    const size_t skip = width - 7;
    readQuaternionLines(table,
                        {skip > 0 ? std::optional<size_t>(0) : std::nullopt,
                         {skip, skip + 1, skip + 2},
                         skip + 6,
                         {skip + 3, skip + 4, skip + 5}},
                        trajectory);
  } else if (width == 12 || width == 13 || width == 16 || width == 17) {
    readMatrixLines(table, trajectory);
  } else {
    table.requireFields(first, 0, 0,
                        "a pose: [time] tx ty tz qx qy qz qw, or 12 or 16 numbers of a matrix");
  }
  return trajectory;
}

Trajectory readTrajectory(const Path& path) {
  if (std::error_code error; !std::filesystem::is_directory(path, error)) {
    return extensionOf(path) == ".json" ? readOpen3dTrajectory(path) : parseTrajectory(Table(path));
  }
  Trajectory trajectory{toText(path), {}};
  for (const Path& file : Folder(path).filesEnding({".txt", ".csv", ".pose"})) {
    trajectory.poses.push_back(readPose(file));
    trajectory.poses.back().file = file;
  }
  if (trajectory.poses.empty()) {
    throw InputError(
        concat(path, ": the folder holds no pose files (*.txt). ", describeContent(path)));
  }
  return trajectory;
}

ListedPose readPose(const Path& file) {
  const Table table(file);
  const bool one_line = table.rows().size() == 1 && table.rows()[0].fields.size() > 4;
  ListedPose pose = one_line ? parseTrajectory(table).poses.front()
                             : poseFromMatrix(table.allNumbers(), table.name());
  pose.time_s.reset();
  return pose;
}

}  // namespace tsdf
