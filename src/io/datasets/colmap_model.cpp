#include "io/datasets/colmap_model.h"

#include <algorithm>

#include "base/binary.h"
#include "io/datasets/camera_file.h"
#include "io/text/table.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

/// The parameters are the focal lengths, cx, cy and the distortion in OpenCV's order.
struct CameraModel {
  int32_t id;
  std::string_view name;
  size_t focal_lengths;
  size_t parameters;
};

constexpr CameraModel kModels[] = {
    {0, "SIMPLE_PINHOLE", 1, 3}, {1, "PINHOLE", 2, 4},
    {2, "SIMPLE_RADIAL", 1, 4},  {3, "RADIAL", 1, 5},
    {4, "OPENCV", 2, 8},         {5, "OPENCV_FISHEYE", 2, 8},
    {6, "FULL_OPENCV", 2, 12},   {8, "SIMPLE_RADIAL_FISHEYE", 1, 4},
    {9, "RADIAL_FISHEYE", 1, 5},
};

const CameraModel& modelCalled(const std::string& name_or_id, const std::string& where) {
  for (const CameraModel& model : kModels) {
    if (model.name == name_or_id || toText(model.id) == name_or_id) return model;
  }
  throw InputError(
      concat(where, ": the camera model ", quotedText(name_or_id),
             " cannot be read. Use the model that `colmap image_undistorter` writes."));
}

Camera makeCamera(const CameraModel& model, double width, double height, std::span<const double> n,
                  const std::string& where) {
  const size_t centre = model.focal_lengths;
  const Camera camera{fromCornerOrigin({n[0], n[centre - 1], n[centre], n[centre + 1]}),
                      imageSide(width, where), imageSide(height, where),
                      Lens::of(n.subspan(centre + 2), model.name.ends_with("FISHEYE"), where),
                      true};
  requireValid(camera.intrinsics, where);
  return camera;
}

/// `n` is qw qx qy qz tx ty tz, from the world to the camera.
ListedPose poseOf(const std::array<double, 7>& n, const std::string& where) {
  ListedPose listed = poseFromQuaternion({n[4], n[5], n[6]}, {n[0], {n[1], n[2], n[3]}}, where);
  listed.pose = listed.pose.inverse();
  return listed;
}

uint32_t idAt(const Table& table, const Table::Row& row, size_t field) {
  const double id = table.number(row, field);
  if (id >= 0 && id <= UINT32_MAX && id == std::floor(id)) return static_cast<uint32_t>(id);
  throw InputError(concat(table.where(row), ": ", id, " is not a camera's id. Correct it."));
}

ByteReader readerOf(std::string_view file, const std::string& where) {
  return {bytesOf(file), where + ": the file is cut off, or is not COLMAP's. Copy it again."};
}

/// An image's line has letters in it, or else, if its name is a number, ten fields.
bool couldBeKeypoints(std::string_view line) {
  if (line.find_first_not_of("0123456789+-.eE \t,;") != std::string_view::npos) return false;
  size_t fields = 0;
  for (size_t at = 0; (at = line.find_first_not_of(" \t,;", at)) != std::string_view::npos;
       ++fields)
    at = line.find_first_of(" \t,;", at);
  return fields != 10;
}

/// The line of keypoints after each image may be empty, or a megabyte of numbers. It is blanked.
std::string withoutKeypoints(std::string_view text) {
  std::string kept;
  bool keypoints_due = false;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    const std::string_view line = trimmed(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (!line.empty() && !line.starts_with('#')) {
      const bool is_keypoints = keypoints_due && couldBeKeypoints(line);
      if (!is_keypoints) kept += line;
      keypoints_due = !is_keypoints;
    }
    kept += '\n';
  }
  return kept;
}

}  // namespace

ColmapCameras parseColmapCameras(std::string_view file, bool is_binary, const std::string& where) {
  ColmapCameras cameras;
  if (is_binary) {
    ByteReader in = readerOf(file, where);
    for (auto left = in.get<uint64_t>(); left > 0; --left) {
      const auto id = in.get<uint32_t>();
      const CameraModel model = modelCalled(toText(in.get<int32_t>()), where);
      const auto [width, height] = in.get<std::array<uint64_t, 2>>();
      std::vector<double> parameters(model.parameters);
      for (double& parameter : parameters) parameter = in.get<double>();
      cameras[id] = makeCamera(model, static_cast<double>(width), static_cast<double>(height),
                               parameters, where);
    }
    return cameras;
  }
  const Table table(normalizeText(file, where), where);
  for (const Table::Row& row : table.rows()) {
    table.requireFields(row, 4, SIZE_MAX, "an id, a model, a width, a height and parameters");
    const CameraModel model = modelCalled(row.fields[1], table.where(row));
    table.requireFields(row, 4 + model.parameters, 4 + model.parameters,
                        concat("an id, a model, a size and ", model.parameters, " parameters"));
    std::vector<double> parameters(model.parameters);
    for (size_t i = 0; i < parameters.size(); ++i) parameters[i] = table.number(row, 4 + i);
    cameras[idAt(table, row, 0)] =
        makeCamera(model, table.number(row, 2), table.number(row, 3), parameters, table.where(row));
  }
  return cameras;
}

std::vector<ColmapImage> parseColmapImages(std::string_view file, bool is_binary,
                                           const std::string& where) {
  std::vector<ColmapImage> images;
  if (is_binary) {
    constexpr uint64_t kKeypointBytes = 24;
    ByteReader in = readerOf(file, where);
    for (auto left = in.get<uint64_t>(); left > 0; --left) {
      ColmapImage& image = images.emplace_back();
      const std::string place = concat(where, ", image ", in.get<uint32_t>());
      image.world_from_camera = poseOf(in.get<std::array<double, 7>>(), place);
      image.camera = in.get<uint32_t>();
      while (const char letter = in.get<char>()) image.name += letter;
      in.take(std::min(in.get<uint64_t>(), UINT64_MAX / kKeypointBytes) * kKeypointBytes);
    }
    return images;
  }
  const Table table(withoutKeypoints(normalizeText(file, where)), where);
  for (const Table::Row& row : table.rows()) {
    table.requireFields(row, 10, SIZE_MAX, "an id, qw qx qy qz, tx ty tz, a camera and a name");
    std::array<double, 7> pose{};
    for (size_t i = 0; i < pose.size(); ++i) pose[i] = table.number(row, 1 + i);
    images.push_back({row.rest(9), idAt(table, row, 8), poseOf(pose, table.where(row))});
  }
  return images;
}

}  // namespace tsdf
