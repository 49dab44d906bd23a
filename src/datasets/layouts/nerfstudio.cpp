// nerfstudio: a transforms.json that lists each frame's files, camera and pose.

#include <algorithm>

#include "datasets/layouts/layouts.h"
#include "formats/text/json.h"
#include "formats/text/text_file.h"

namespace tsdf {
namespace {

/// What a frame leaves out comes from the top level.
Camera cameraOfView(const Json& view, const Json& top, const std::string& where) {
  const auto find = [&](const std::string& key) {
    return findKey(view, key) != nullptr ? findKey(view, key) : findKey(top, key);
  };
  const auto needed = [&](const std::string& key) {
    if (const Json* value = find(key)) return value->get<double>();
    throw InputError(Message(where, ": there is no \"", key,
                             "\" here or at the top. Add it, or pass {intrinsics}."));
  };
  const auto term = [&](const std::string& key) {
    return find(key) != nullptr ? needed(key) : 0.0;
  };
  const std::string model =
      find("camera_model") != nullptr ? find("camera_model")->get<std::string>() : "OPENCV";
  const bool fisheye = model == "OPENCV_FISHEYE";
  if (!fisheye && model != "OPENCV" && !model.ends_with("PINHOLE")) {
    throw InputError(concat(where, ": the camera model ", quotedText(model),
                            " cannot be read. Convert the views to OPENCV or OPENCV_FISHEYE."));
  }
  Camera camera{
      fromCornerOrigin({needed("fl_x"), needed("fl_y"), needed("cx"), needed("cy")}),
      imageSide(needed("w"), where),
      imageSide(needed("h"), where),
      {fisheye, {term("k1"), term("k2"), term("k3"), term("k4")}, {}, {term("p1"), term("p2")}},
      true};
  if (const Json* listed = find("distortion_params")) {
    const std::vector<double> k = numbersIn(*listed);
    if (k.size() != 6)
      throw InputError(where + ": distortion_params: write 6 numbers: k1, k2, k3, k4, p1, p2.");
    camera.lens = {fisheye, {k[0], k[1], k[2], k[3]}, {}, {k[4], k[5]}};
  }
  requireValid(camera.intrinsics, where);
  return camera;
}

FrameSource frameOfView(const Json& view, const Path& folder, const std::string& where,
                        const DatasetOptions& options) {
  const auto file = [&](const std::string& key) {
    return findKey(view, key) != nullptr ? listedFile(folder, view.at(key).get<std::string>())
                                         : Path();
  };
  FrameSource frame;
  frame.file = file("depth_file_path");
  frame.color = file("file_path");
  frame.mask = file("mask_path");
  // Files made for the first NeRF leave the extension off.
  if (!frame.color.empty() && !frame.color.has_extension()) frame.color += ".png";
  if (!options.poses) {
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
          views, [](const Json& view) { return findKey(view, "depth_file_path") != nullptr; })) {
    throw InputError(concat(file,
                            ": no frame has a depth_file_path, and colour alone cannot be "
                            "fused. Render or estimate depth, and list it under that key, with "
                            "depth_unit_scale_factor at the top."));
  }

  Dataset dataset;
  dataset.default_voxel_m = 0;
  if (const Json* metres_per_unit = findKey(top, "depth_unit_scale_factor"))
    dataset.units_per_m = 1 / metres_per_unit->get<double>();
  const Camera given = options.intrinsics ? chooseCamera(options, {}, {}, dataset) : Camera{};
  for (const Json& view : views) {
    const std::string where = concat(file, ": frames[", dataset.frames.size(), "]");
    dataset.frames.push_back(frameOfView(view, file.parent_path(), where, options));
    dataset.frames.back().camera = options.intrinsics ? given : cameraOfView(view, top, where);
  }
  if (options.poses) {
    pairWithPoses(dataset, readTrajectory(*options.poses), options);
  } else {
    dataset.axes = CameraAxes::kOpenGl;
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
