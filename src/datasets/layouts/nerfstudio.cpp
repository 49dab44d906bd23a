// nerfstudio: a transforms.json that lists each frame's files, camera and pose.

#include <algorithm>

#include "base/file.h"
#include "datasets/camera_file.h"
#include "datasets/companions.h"
#include "datasets/layouts/layouts.h"
#include "datasets/pairing.h"
#include "datasets/pose_file.h"
#include "formats/text/json.h"
#include "formats/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

/// What a frame leaves out comes from the top level.
Camera cameraOfView(const Json& view, const Json& top) {
  const auto find = [&](std::string_view key) {
    return view.find(key) != nullptr ? view.find(key) : top.find(key);
  };
  const auto needed = [&](std::string_view key) {
    if (const Json* value = find(key)) return value->number();
    throw InputError(concat(view.where(), ": there is no \"", key,
                            "\" here or at the top. Add it, or pass --intrinsics."));
  };
  const auto term = [&](std::string_view key) { return find(key) != nullptr ? needed(key) : 0.0; };
  const std::string model =
      find("camera_model") != nullptr ? find("camera_model")->text() : "OPENCV";
  const bool fisheye = model == "OPENCV_FISHEYE";
  if (!fisheye && model != "OPENCV" && !model.ends_with("PINHOLE")) {
    throw InputError(concat(top.where(), ": the camera model ", quotedText(model),
                            " cannot be read. Convert the views to OPENCV or OPENCV_FISHEYE."));
  }
  Camera camera{
      fromCornerOrigin({needed("fl_x"), needed("fl_y"), needed("cx"), needed("cy")}),
      imageSide(needed("w"), view.where()),
      imageSide(needed("h"), view.where()),
      {fisheye, {term("k1"), term("k2"), term("k3"), term("k4")}, {}, {term("p1"), term("p2")}},
      true};
  if (const Json* listed = find("distortion_params")) {
    const std::vector<double> k = listed->numbers();
    if (k.size() != 6)
      throw InputError(listed->where() + ": write 6 numbers: k1, k2, k3, k4, p1, p2.");
    camera.lens = {fisheye, {k[0], k[1], k[2], k[3]}, {}, {k[4], k[5]}};
  }
  requireValid(camera.intrinsics, view.where());
  return camera;
}

FrameSource frameOfView(const Json& view, const Path& folder, const DatasetOptions& options) {
  const auto file = [&](std::string_view key) {
    return view.find(key) != nullptr ? listedFile(folder, view.at(key).text()) : Path();
  };
  FrameSource frame;
  frame.file = file("depth_file_path");
  frame.color = file("file_path");
  frame.mask = file("mask_path");
  // Files made for the first NeRF leave the extension off.
  if (!frame.color.empty() && !frame.color.has_extension()) frame.color += ".png";
  if (!options.poses) {
    const Json& matrix = view.at("transform_matrix");
    setPose(frame, asMeant(poseFromMatrix(matrix.numbers(), matrix.where()), options));
  }
  if (frame.file.empty()) {
    frame.file = frame.color;
    frame.skip_reason = "no depth: it has no depth_file_path";
  }
  return frame;
}

}  // namespace

std::optional<Dataset> readNerfstudio(const Path& path, const DatasetOptions& options) {
  const Path file = extensionOf(path) == ".json" ? path : Folder(path).find("transforms.json");
  if (file.empty()) return std::nullopt;
  const Json top = Json::parse(readText(file), toText(file));
  const Json::List& views = top.at("frames").list();
  if (std::ranges::none_of(
          views, [](const Json& view) { return view.find("depth_file_path") != nullptr; })) {
    throw InputError(concat(file,
                            ": no frame has a depth_file_path, and colour alone cannot be "
                            "fused. Render or estimate depth, and list it under that key, with "
                            "depth_unit_scale_factor at the top."));
  }

  Dataset dataset;
  dataset.default_voxel_m = 0;
  if (const Json* metres_per_unit = top.find("depth_unit_scale_factor"))
    dataset.units_per_m = 1 / metres_per_unit->number();
  const Camera given = options.intrinsics ? chooseCamera(options, {}, {}, dataset) : Camera{};
  for (const Json& view : views) {
    dataset.frames.push_back(frameOfView(view, file.parent_path(), options));
    dataset.frames.back().camera = options.intrinsics ? given : cameraOfView(view, top);
  }
  if (options.poses) {
    pairWithPoses(dataset, readTrajectory(*options.poses), options);
  } else {
    dataset.axes = CameraAxes::kOpenGl;
  }
  return dataset;
}

}  // namespace tsdf
