#include "datasets/camera_file.h"

#include "base/file.h"
#include "formats/text/json.h"
#include "formats/text/table.h"
#include "formats/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

Camera fromMatrix(const std::vector<double>& matrix, size_t columns, const std::string& where) {
  const auto at = [&](size_t row, size_t column) { return matrix[row * columns + column]; };
  if (at(1, 0) != 0 || at(2, 0) != 0 || at(2, 1) != 0 || at(2, 2) != 1 || at(0, 1) != 0) {
    throw InputError(where +
                     ": this is not a camera matrix with no skew. Write it by rows, as "
                     "fx 0 cx / 0 fy cy / 0 0 1.");
  }
  return {{at(0, 0), at(1, 1), at(0, 2), at(1, 2)}};
}

}  // namespace

int imageSide(double pixels, const std::string& where) {
  if (pixels >= 1 && pixels <= kMaxImageSide && pixels == std::floor(pixels))
    return static_cast<int>(pixels);
  throw InputError(concat(where, ": ", pixels,
                          " is not the width or height of an image. Give it in whole pixels."));
}

Camera cameraOf(const Table& table) {
  const std::vector<double> n = table.allNumbers();
  Camera camera;
  if (n.size() == 4) {
    camera = {{n[0], n[1], n[2], n[3]}};
  } else if (n.size() == 6 && table.rows().size() == 1) {
    camera = {
        {n[2], n[3], n[4], n[5]}, imageSide(n[0], table.name()), imageSide(n[1], table.name())};
  } else if (n.size() == 9 || n.size() == 12 || n.size() == 16) {
    camera = fromMatrix(n, n.size() == 9 ? 3 : 4, table.name());
  } else {
    throw InputError(
        concat(table.name(), ": there are ", countText(n.size(), "number"),
               ". Intrinsics are a 3x3 matrix (9), a 4x4 matrix (16) or fx fy cx cy (4)."));
  }
  requireValid(camera.intrinsics, table.name());
  return camera;
}

Camera cameraOf(const Json& json, const std::string& where) {
  if (const Json* inner = findKey(json, "camera")) return cameraOf(*inner, where);
  Camera camera;
  if (const Json* matrix = findKey(json, "intrinsic_matrix")) {
    const std::vector<double> n = numbersIn(*matrix);
    if (n.size() != 9 || n[1] != 0 || n[2] != 0 || n[3] != 0 || n[5] != 0 || n[8] != 1) {
      throw InputError(where +
                       ": this is not a camera matrix by columns. Write it as Open3D does: "
                       "fx, 0, 0, 0, fy, 0, cx, cy, 1.");
    }
    camera.intrinsics = {n[0], n[4], n[6], n[7]};
  } else {
    camera.intrinsics = {json.at("fx").get<double>(), json.at("fy").get<double>(),
                         json.at("cx").get<double>(), json.at("cy").get<double>()};
  }
  for (const auto& [width, height] : {std::pair("width", "height"), std::pair("w", "h")}) {
    if (findKey(json, width) == nullptr) continue;
    camera.width = imageSide(json.at(width).get<double>(), where);
    camera.height = imageSide(json.at(height).get<double>(), where);
  }
  requireValid(camera.intrinsics, where);
  return camera;
}

Camera readCamera(const Path& file) {
  if (extensionOf(file) != ".json") return cameraOf(Table(file));
  Camera camera;
  readJson(file, [&](const Json& json) { camera = cameraOf(json, toText(file)); });
  return camera;
}

Camera cameraOfOption(const std::string& text, const char* option) {
  if (!isNumberList(text)) return readCamera(pathOf(text));
  return withErrorsStarting(Setting{option},
                            [&] { return cameraOf(Table(text, "", Table::Content::kWords)); });
}

Path intrinsicsFolder(const DatasetOptions& options) {
  const Path path = pathOf(options.intrinsics.value_or(""));
  std::error_code error;
  return std::filesystem::is_directory(path, error) ? path : Path();
}

Path findCameraFile(const Folder& folder) {
  return folder.find({"camera-intrinsics.txt", "intrinsics.txt", "calibration.txt"});
}

Camera chooseCamera(const DatasetOptions& options, const Path& file,
                    const std::optional<Camera>& usual, Dataset& dataset) {
  if (!intrinsicsFolder(options).empty()) return {};
  if (options.intrinsics) return cameraOfOption(*options.intrinsics, "intrinsics");
  if (!file.empty()) {
    dataset.notes.push_back(concat("intrinsics from ", file));
    return readCamera(file);
  }
  if (!usual) {
    throw InputError(Message(dataset.path,
                             ": there are no intrinsics. Pass {intrinsics FILE}, or "
                             "{intrinsics fx,fy,cx,cy} in pixels."));
  }
  const auto& [fx, fy, cx, cy] = usual->intrinsics;
  dataset.notes.push_back(
      concat("no intrinsics file, so the layout's usual ", fx, ",", fy, ",", cx, ",", cy));
  return *usual;
}

}  // namespace tsdf
