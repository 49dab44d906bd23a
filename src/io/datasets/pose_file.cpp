#include "io/datasets/pose_file.h"

#include <algorithm>
#include <utility>

#include "base/binary.h"
#include "base/file.h"
#include "io/datasets/colmap_model.h"
#include "io/datasets/folder.h"
#include "io/datasets/pose_columns.h"
#include "io/text/json.h"
#include "io/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

/// Matrices of 4 lines, each after a line of 3 numbers in a Redwood .log. BALM keeps a time in the
/// last element.
void readMatrixBlocks(const Table& table, PoseList& trajectory) {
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
PoseList readOpen3dTrajectory(const Path& file) {
  PoseList trajectory{toText(file), {}};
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

PoseList readColmapTrajectory(const Path& file) {
  PoseList trajectory{toText(file), {}, true};
  for (const ColmapImage& image : parseColmapImages(textOf(readFile(file, kMaxColmapBytes)),
                                                    extensionOf(file) == ".bin", toText(file))) {
    trajectory.poses.push_back(image.world_from_camera);
    trajectory.poses.back().file = pathOf(image.name);
  }
  if (trajectory.poses.empty())
    throw InputError(concat(file, ": the model has no images. Check that it is the right one."));
  return trajectory;
}

bool isColmapImages(const Path& file) {
  const std::string name = lowerCase(toText(file.filename()));
  if (name == "images.txt" || name == "images.bin") return true;
  InputFile input(file);
  const Bytes start = input.read(0, std::min<uint64_t>(input.size(), 200));
  return textOf(start).find("IMAGE_ID, QW, QX, QY, QZ, TX, TY, TZ") != std::string_view::npos;
}

PoseList readPoseFile(const Path& file) {
  if (extensionOf(file) == ".json") return readOpen3dTrajectory(file);
  return isColmapImages(file) ? readColmapTrajectory(file) : parseTrajectory(Table(file));
}

PoseList readPoseFolder(const Folder& folder) {
  if (const Path model = folder.find({"images.bin", "images.txt"}); !model.empty())
    return readColmapTrajectory(model);
  std::vector<Path> files = folder.filesEnding({".txt", ".csv", ".pose"});
  if (files.empty()) files = folder.filesEnding({".npy"});
  const auto numbered = static_cast<size_t>(std::ranges::count_if(
      files, [](const Path& file) { return numberInName(file).has_value(); }));
  const bool mostly_numbered = 2 * numbered > files.size();
  std::vector<Path> left_out;
  std::erase_if(files, [&](const Path& file) {
    const std::string name = lowerCase(toText(file.stem()));
    const bool is_stray = !numberInName(file) && (mostly_numbered || name.starts_with("calib") ||
                                                  name == "times" || name == "readme");
    if (is_stray) left_out.push_back(file);
    return is_stray;
  });
  if (files.empty()) {
    throw InputError(concat(folder.path(), ": the folder holds no pose files (*.txt). ",
                            describeContent(folder.path())));
  }
  PoseList trajectory{toText(folder.path()), {}};
  if (files.size() == 1 && lowerCase(toText(files[0].stem())) == "poses") {
    trajectory = readPoseFile(files[0]);
  } else {
    for (const Path& file : files) {
      trajectory.poses.push_back(readPose(file));
      trajectory.poses.back().file = file;
    }
  }
  trajectory.left_out = std::move(left_out);
  return trajectory;
}

}  // namespace

PoseList parseTrajectory(const Table& table) {
  if (table.rows().empty()) {
    throw InputError(table.name() + ": the file holds no poses. Check that it is the right one.");
  }
  PoseList trajectory{table.name(), {}};
  const size_t width = table.rows().front().fields.size();
  if (width == 3 || width == 4) {
    requireNoPoseHeading(table);
    readMatrixBlocks(table, trajectory);
    return trajectory;
  }
  const PoseColumns columns = poseColumnsOf(table);
  trajectory.names_frames = columns.name.has_value();
  for (const Table::Row& row : table.rows())
    trajectory.poses.push_back(poseInRow(table, row, columns));
  return trajectory;
}

PoseList readTrajectory(const Path& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error) ? readPoseFolder(Folder(path))
                                                    : readPoseFile(path);
}

ListedPose readPose(const Path& file) {
  const Table table(file);
  const bool one_line = table.rows().size() == 1 && table.rows()[0].fields.size() > 4;
  if (!one_line && !table.rows().empty()) requireNoPoseHeading(table);
  ListedPose pose = one_line ? parseTrajectory(table).poses.front()
                             : poseFromMatrix(table.allNumbers(), table.name());
  pose.time_s.reset();
  pose.number.reset();
  return pose;
}

}  // namespace tsdf
