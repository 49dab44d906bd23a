#include "io/datasets/camera_file.h"

#include <algorithm>

#include "base/file.h"
#include "io/text/heading.h"
#include "io/text/json.h"
#include "io/text/table.h"
#include "io/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

/// The fixed zeros and the one show that numbers are a camera matrix, whatever is written above
/// them.
std::optional<Camera> asCameraMatrix(const std::vector<double>& numbers) {
  if (numbers.size() != 9 && numbers.size() != 12 && numbers.size() != 16) return std::nullopt;
  const auto at = [&](size_t row, size_t column) {
    return numbers[row * (numbers.size() == 9 ? 3 : 4) + column];
  };
  if (at(1, 0) != 0 || at(2, 0) != 0 || at(2, 1) != 0 || at(2, 2) != 1 || at(0, 1) != 0)
    return std::nullopt;
  return Camera{{at(0, 0), at(1, 1), at(0, 2), at(1, 2)}};
}

Meaning cameraMeaning(const Column& column) {
  constexpr std::pair<const char*, std::string_view> kSpellings[] = {
      {"fx", "fx fu flx focalx focallengthx"},
      {"fy", "fy fv fly focaly focallengthy"},
      {"f", "f focal focallength"},
      {"cx", "cx cu px ppx u0 x0 centerx centrex principalx principalpointx"},
      {"cy", "cy cv py ppy v0 y0 centery centrey principaly principalpointy"},
      {"width", "w width cols imagewidth"},
      {"height", "h height rows imageheight"},
      {"unusable", "s skew scale depthscale model distortion dist d0 d1 d2 d3 d4 k0 xi"}};
  // Words such as "camera" may come before the name, but a whole name is more certain.
  std::vector<std::string> words = column.words;
  for (int certainty = 2; !words.empty(); certainty = 1) {
    const std::string name = join(words, "");
    if (isAmong(name, "k1 k2 k3 k4 k5 k6 p1 p2")) return {name, certainty};
    for (const auto& [role, spellings] : kSpellings) {
      if (isAmong(name, spellings)) return {role, certainty};
    }
    if (!isAmong(words[0], "camera cam depth intrinsic intrinsics k")) break;
    words.erase(words.begin());
  }
  return {};
}

Camera cameraByHeading(const Table& table, const Table::Row& row, const Heading& heading) {
  const auto number = [&](std::string_view role) {
    const size_t field = heading.neededField(role);
    heading.requireNoUnit(field);
    return table.number(row, field);
  };
  const bool one_focal_length = heading.field("f") && !heading.field("fx") && !heading.field("fy");
  Camera camera{{number(one_focal_length ? "f" : "fx"), number(one_focal_length ? "f" : "fy"),
                 number("cx"), number("cy")}};
  if (heading.field("width") || heading.field("height")) {
    camera.width = imageSide(number("width"), table.name());
    camera.height = imageSide(number("height"), table.name());
  }
  for (const size_t field : heading.candidates("unusable")) {
    if (field >= row.fields.size() || parseNumber(row.fields[field]) == 0.0 ||
        lowerCase(row.fields[field]) == "pinhole")
      continue;
    heading.refuse(concat("has a skew, scale or lens model in column ", field + 1,
                          ", which cannot be used from here"));
  }
  if (heading.field("k4") && !heading.field("p1"))
    heading.refuse("has k4 but no p1, so the lens may or may not be a fisheye");
  std::vector<double> terms;
  for (const char* term : {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"})
    terms.push_back(heading.field(term) ? number(term) : 0);
  camera.lens = Lens::of(terms, false, table.name());
  return camera;
}

Camera cameraByCount(const std::vector<double>& n, bool is_one_line, const std::string& where) {
  if (n.size() == 4) return {{n[0], n[1], n[2], n[3]}};
  if (n.size() == 6 && is_one_line)
    return {{n[2], n[3], n[4], n[5]}, imageSide(n[0], where), imageSide(n[1], where)};
  if (n.size() == 9 || n.size() == 12 || n.size() == 16) {
    throw InputError(where +
                     ": this is not a camera matrix with no skew. Write it by rows, as "
                     "fx 0 cx / 0 fy cy / 0 0 1.");
  }
  throw InputError(
      concat(where, ": there are ", countText(n.size(), "number"),
             ". Intrinsics are a 3x3 matrix (9), a 4x4 matrix (16) or fx fy cx cy (4)."));
}

Camera uncheckedCameraOf(const Table& table) {
  const auto by_count = [&] {
    return cameraByCount(table.allNumbers(), table.rows().size() == 1, table.name());
  };
  if (table.rows().empty()) return by_count();
  // The numbers may be spread over several lines.
  Table::Row all = table.rows().front();
  for (const Table::Row& row : std::span(table.rows()).subspan(1)) {
    all.fields.insert(all.fields.end(), row.fields.begin(), row.fields.end());
    all.starts.resize(all.fields.size());
  }
  const auto is_number = [](const std::string& field) { return parseNumber(field).has_value(); };
  if (std::ranges::all_of(all.fields, is_number)) {
    if (const auto camera = asCameraMatrix(table.allNumbers())) return *camera;
  }
  const auto heading = Heading::find(
      table, all, cameraMeaning,
      "Give one camera, in pixels, under the names 'fx, fy, cx, cy', or put # before a title.");
  return heading ? cameraByHeading(table, all, *heading) : by_count();
}

}  // namespace

int imageSide(double pixels, const std::string& where) {
  if (pixels >= 1 && pixels <= kMaxImageSide && pixels == std::floor(pixels))
    return static_cast<int>(pixels);
  throw InputError(concat(where, ": ", pixels,
                          " is not the width or height of an image. Give it in whole pixels."));
}

Camera cameraOf(const Table& table) {
  const Camera camera = uncheckedCameraOf(table);
  if (!isNormalized(camera.intrinsics)) requireValid(camera.intrinsics, table.name());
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
  if (!isNormalized(camera.intrinsics)) requireValid(camera.intrinsics, where);
  return camera;
}

Camera readCamera(const Path& file) {
  if (extensionOf(file) != ".json") return cameraOf(Table(file));
  Camera camera;
  readJson(file, [&](const Json& json) { camera = cameraOf(json, toText(file)); });
  return camera;
}

Camera cameraOfOption(const FileOrNumbers& given, const char* option) {
  if (!given.file.empty()) return readCamera(given.file);
  return withErrorsStarting(Setting{option}, [&] {
    const std::optional<Camera> matrix = asCameraMatrix(given.numbers);
    const Camera camera = matrix ? *matrix : cameraByCount(given.numbers, true, "");
    if (!isNormalized(camera.intrinsics)) requireValid(camera.intrinsics, "");
    return camera;
  });
}

Path intrinsicsFolder(const DatasetOptions& options) {
  const Path path = options.intrinsics ? options.intrinsics->file : Path();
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

void scaleNormalizedCameras(Dataset& dataset, const DatasetOptions& options) {
  Image depth;
  for (FrameSource& frame : dataset.frames) {
    const Intrinsics k = frame.camera.intrinsics;
    if (!isNormalized(k) || !frame.skip_reason.empty()) continue;
    if (depth.pixels() == 0) {
      try {
        options.cache->read(*dataset.files, frame.file, ImageRole::kDepth, CacheUse::kKeep, depth);
      } catch (const InputError& error) {
        if (!options.skip_bad_frames) throw;
        frame.skip_reason = error.message();
        depth = {};
        continue;
      }
      dataset.notes.push_back(
          concat("intrinsics are normalised, and scaled to ", depth.width(), "x", depth.height()));
    }
    const int width = depth.width();
    const int height = depth.height();
    frame.camera = {fromCornerOrigin({k.fx * width, k.fy * height, k.cx * width, k.cy * height}),
                    width, height, frame.camera.lens, true};
  }
}

}  // namespace tsdf
