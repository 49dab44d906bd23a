// Replica as NICE-SLAM rendered it: results/depthN.png, results/frameN.jpg and traj.txt, with
// cam_params.json in the folder above.

#include "io/layouts/layouts.h"
#include "io/text/json.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

constexpr Camera kReplicaCamera{fromCornerOrigin({600, 600, 599.5, 339.5}), 1200, 680};

std::vector<Path> startingWith(std::vector<Path> files, std::string_view start) {
  std::erase_if(files, [&](const Path& file) {
    return !lowerCase(toText(file.filename())).starts_with(start);
  });
  return files;
}

}  // namespace

std::optional<Dataset> readReplica(const Path& path, const DatasetOptions& options) {
  const Folder root(path);
  const Folder results(root.find("results"));
  const std::vector<Path> images = startingWith(results.filesEnding({".png"}), "depth");
  if (images.empty()) return std::nullopt;

  Dataset dataset;
  dataset.units_per_m = 6553.5;
  dataset.default_range = {0, 10};
  Path file = root.find("cam_params.json");
  if (file.empty()) file = root.parent().find("cam_params.json");
  Camera camera = chooseCamera(options, file, kReplicaCamera, dataset);
  if (!file.empty()) {
    if (!options.intrinsics) camera.intrinsics = fromCornerOrigin(camera.intrinsics);
    readJson(file, [&](const Json& json) {
      dataset.units_per_m = json.at("camera").value("scale", dataset.units_per_m);
    });
  }
  addFrames(dataset, images, camera);
  pairWithPoseFile(dataset, root.find("traj.txt"),
                   concat(path, ": traj.txt, with the poses, is missing."), options);
  if (!options.color) attachColors(dataset, startingWith(imagesIn(results), "frame"));
  return dataset;
}

}  // namespace tsdf
