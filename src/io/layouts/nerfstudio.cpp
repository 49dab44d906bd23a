// nerfstudio and instant-ngp: a transforms.json that lists each frame's files, camera and pose.

#include <algorithm>
#include <numbers>

#include "io/image/image_file.h"
#include "io/layouts/layouts.h"
#include "io/text/heading.h"
#include "io/text/json.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

/// The tangent comes from Lambert's continued fraction, since libm's last bits differ between
/// machines.
double tangent(double angle_rad) {
  double tail = 41;
  for (int odd = 39; odd > 0; odd -= 2) tail = odd - angle_rad * angle_rad / tail;
  return angle_rad / tail;
}

/// A frame's keys. What it leaves out comes from the top level.
struct ViewKeys {
  const Json* view;
  const Json* top;
  std::string where;

  [[nodiscard]] const Json* find(const std::string& key) const {
    return findKey(*view, key) != nullptr ? findKey(*view, key) : findKey(*top, key);
  }
  [[nodiscard]] std::optional<double> number(const std::string& key) const {
    return find(key) != nullptr ? std::optional(find(key)->get<double>()) : std::nullopt;
  }
};

Lens lensOfView(const ViewKeys& keys) {
  const Json* named = keys.find("camera_model");
  const std::string model = named != nullptr ? named->get<std::string>() : "OPENCV";
  if (!isAmong(model, "OPENCV OPENCV_FISHEYE PINHOLE SIMPLE_PINHOLE RADIAL SIMPLE_RADIAL")) {
    throw InputError(concat(keys.where, ": the camera model ", quotedText(model),
                            " cannot be read. Convert the views to OPENCV or OPENCV_FISHEYE."));
  }
  const Json* flag = keys.find("is_fisheye");
  const bool fisheye = model == "OPENCV_FISHEYE" || (flag != nullptr && flag->get<bool>());
  std::vector<double> k;
  for (const char* term : {"k1", "k2", "k3", "k4", "p1", "p2"})
    k.push_back(keys.number(term).value_or(0));
  if (const Json* listed = keys.find("distortion_params")) k = numbersIn(*listed);
  if (k.size() != 6 || !std::ranges::all_of(k, [](double term) { return std::isfinite(term); }))
    throw InputError(keys.where + ": distortion_params: write 6 numbers: k1, k2, k3, k4, p1, p2.");
  return {fisheye, {k[0], k[1], k[2], k[3]}, {}, {k[4], k[5]}};
}

/// `axis` is "x" or "y", and `side` the image's length along it.
std::optional<double> focalLength(const ViewKeys& keys, const std::string& axis, int side) {
  if (const auto given = keys.number("fl_" + axis)) return given;
  const auto angle_rad = keys.number("camera_angle_" + axis);
  if (!angle_rad) return std::nullopt;
  if (*angle_rad > 0 && *angle_rad < std::numbers::pi) return side / (2 * tangent(*angle_rad / 2));
  throw InputError(concat(keys.where, ": camera_angle_", axis, " is ", *angle_rad,
                          ". Give the field of view in radians."));
}

/// `sample` is read from the first frame that needs it, where the file states no image size.
Camera cameraOfView(const ViewKeys& keys, const FrameSource& frame, Image& sample) {
  const auto w = keys.number("w");
  const auto h = keys.number("h");
  if ((!w || !h) && sample.pixels() == 0)
    readImage(std::filesystem::exists(frame.color) ? frame.color : frame.file, sample);
  const int width = imageSide(w.value_or(sample.width()), keys.where);
  const int height = imageSide(h.value_or(sample.height()), keys.where);
  const auto fx = focalLength(keys, "x", width);
  const auto fy = focalLength(keys, "y", height);
  if (!fx) {
    throw InputError(Message(keys.where,
                             ": there is no \"fl_x\" or \"camera_angle_x\" here or at the top. "
                             "Add it, or pass {intrinsics}."));
  }
  const Camera camera{
      fromCornerOrigin({*fx, fy.value_or(*fx), keys.number("cx").value_or(width / 2.0),
                        keys.number("cy").value_or(height / 2.0)}),
      width, height, lensOfView(keys), true};
  requireValid(camera.intrinsics, keys.where);
  return camera;
}

const char* depthKeyOf(const Json& view) {
  return findKey(view, "depth_file_path") != nullptr ? "depth_file_path" : "depth_path";
}

FrameSource frameOfView(const Json& view, const Path& folder, const std::string& where,
                        const DatasetOptions& options) {
  const auto file = [&](const std::string& key) {
    return findKey(view, key) != nullptr ? listedFile(folder, view.at(key).get<std::string>())
                                         : Path();
  };
  FrameSource frame;
  frame.file = file(depthKeyOf(view));
  frame.color = file("file_path");
  frame.mask = file("mask_path");
  // Files made for the first NeRF leave the extension off.
  if (!frame.color.empty() && !frame.color.has_extension())
    frame.color = listedFile(folder, view.at("file_path").get<std::string>() + ".png");
  if (options.track && !view.contains("transform_matrix")) {
    frame.why_no_pose = "it has no transform_matrix";
  } else if (!options.poses) {
    setPose(frame, applyPoseOptions(poseFromMatrix(numbersIn(view.at("transform_matrix")), where),
                                    options));
  }
  if (frame.file.empty()) {
    frame.file = frame.color;
    frame.skip_reason = "no depth: it has no depth_file_path";
  }
  return frame;
}

Dataset datasetOf(const Json& top, const Path& file, const DatasetOptions& options) {
  const Json& views = top.at("frames");
  if (std::ranges::none_of(
          views, [](const Json& view) { return findKey(view, depthKeyOf(view)) != nullptr; })) {
    throw InputError(concat(file,
                            ": no frame has a depth_file_path, and colour alone cannot be "
                            "fused. Render or estimate depth, and list it under that key, with "
                            "depth_unit_scale_factor at the top."));
  }

  Dataset dataset;
  dataset.default_voxel_m = 0;
  for (const char* key : {"integer_depth_scale", "depth_unit_scale_factor"}) {
    if (const Json* metres_per_unit = findKey(top, key))
      dataset.units_per_m = 1 / metres_per_unit->get<double>();
  }
  Image sample;
  const Camera given = options.intrinsics ? chooseCamera(options, {}, {}, dataset) : Camera{};
  for (const Json& view : views) {
    const std::string where = concat(file, ": frames[", dataset.frames.size(), "]");
    dataset.frames.push_back(frameOfView(view, file.parent_path(), where, options));
    FrameSource& frame = dataset.frames.back();
    if (!frame.skip_reason.empty() || (!frame.why_no_pose.empty() && !options.track)) continue;
    frame.camera = options.intrinsics ? given : cameraOfView({&view, &top, where}, frame, sample);
  }
  if (options.poses) {
    pairWithPoses(dataset, readTrajectory(*options.poses), options);
  } else {
    dataset.mounting.axes = CameraAxes::kOpenGl;
  }
  return dataset;
}

}  // namespace

std::optional<Dataset> readNerfstudio(const Path& path, const DatasetOptions& options) {
  const Path file = extensionOf(path) == ".json" ? path : Folder(path).find("transforms.json");
  std::optional<Dataset> dataset;
  if (!file.empty())
    readJson(file, [&](const Json& top) { dataset = datasetOf(top, file, options); });
  return dataset;
}

}  // namespace tsdf
