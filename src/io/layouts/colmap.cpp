// A COLMAP dense workspace: sparse/, images/ and stereo/depth_maps/.

#include <algorithm>

#include "base/binary.h"
#include "io/datasets/colmap_model.h"
#include "io/layouts/layouts.h"

namespace tsdf {
namespace {

template <typename Parse>
auto readPart(const Folder& model, const std::string& part, Parse parse) {
  const Path file = model.find({part + ".bin", part + ".txt"});
  if (file.empty()) {
    throw InputError(concat(model.path(), ": there is no ", part, ".bin or ", part,
                            ".txt. Run `colmap image_undistorter` again."));
  }
  return parse(textOf(readFile(file, kMaxColmapBytes)), extensionOf(file) == ".bin", toText(file));
}

}  // namespace

std::optional<Dataset> readColmap(const Path& path, const DatasetOptions& options) {
  Folder root(path);
  if (const Path dense = root.find({"dense/stereo", "dense/0/stereo"}); !dense.empty())
    root = Folder(dense.parent_path());
  const Path maps = root.find("stereo/depth_maps");
  if (maps.empty()) return std::nullopt;
  const Path sparse = root.find("sparse");
  Folder model(sparse.empty() ? root.path() / "sparse" : sparse);
  if (model.find({"cameras.bin", "cameras.txt"}).empty() && !model.find("0").empty())
    model = Folder(model.find("0"));
  const ColmapCameras cameras = readPart(model, "cameras", parseColmapCameras);
  std::vector<ColmapImage> images = readPart(model, "images", parseColmapImages);
  std::ranges::sort(images, naturallyBefore, &ColmapImage::name);

  // Photometric maps are unfiltered, so they are not mixed in where geometric ones were made.
  const bool geometric = std::ranges::any_of(images, [&](const ColmapImage& image) {
    return std::filesystem::exists(listedFile(maps, image.name + ".geometric.bin"));
  });
  const std::string kind = geometric ? "geometric" : "photometric";
  Dataset dataset;
  dataset.units_per_m = 1;
  dataset.default_voxel_m = 0;
  dataset.notes.push_back(concat(kind, " depth maps; lengths are in the model's own unit"));
  const Camera given = options.intrinsics ? chooseCamera(options, {}, {}, dataset) : Camera{};
  const Path colors = root.find("images");
  for (const ColmapImage& image : images) {
    if (!cameras.contains(image.camera)) {
      throw InputError(concat(model.path(), ": the image ", image.name, " has camera ",
                              image.camera,
                              ", which is not listed. Take both files from the same model."));
    }
    FrameSource& frame = dataset.frames.emplace_back();
    frame.file = listedFile(maps, concat(image.name, ".", kind, ".bin"));
    if (!colors.empty()) frame.color = listedFile(colors, image.name);
    frame.camera = options.intrinsics ? given : cameras.at(image.camera);
    if (!options.poses) setPose(frame, applyPoseOptions(image.world_from_camera, options));
    if (!std::filesystem::exists(frame.file)) frame.skip_reason = "no depth: the view has no map";
  }
  if (options.poses) pairWithPoses(dataset, readTrajectory(*options.poses), options);
  return dataset;
}

}  // namespace tsdf
