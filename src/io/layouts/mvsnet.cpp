// MVSNet and its successors: cams/N_cam.txt, with depth as PFM in a folder beside it.

#include "io/image/image_file.h"
#include "io/layouts/layouts.h"

namespace tsdf {
namespace {

/// The file has the word "extrinsic" over a world-to-camera matrix, and "intrinsic" over a 3x3 one.
void readMvsCamera(const Path& file, const DatasetOptions& options, FrameSource& frame) {
  const Table table(file, Table::Content::kWords);
  const auto matrix_under = [&](const std::string& word, size_t side) {
    const std::vector<Table::Row>& rows = table.rows();
    const auto title = std::ranges::find_if(
        rows, [&](const Table::Row& row) { return lowerCase(row.fields[0]) == word; });
    if (std::cmp_less_equal(rows.end() - title, side))
      throw InputError(concat(file, ": there is no ", side, "x", side, " matrix under '", word,
                              "'. Copy the file again."));
    std::vector<double> numbers;
    for (const Table::Row& row : std::span(title + 1, side)) {
      table.requireFields(row, side, side, "a row of the matrix");
      for (const double number : table.numbers(row)) numbers.push_back(number);
    }
    return numbers;
  };
  ListedPose listed = poseFromMatrix(matrix_under("extrinsic", 4), toText(file));
  listed.pose = listed.pose.inverse();
  setPose(frame, applyPoseOptions(listed, options));
  const std::vector<double> k = matrix_under("intrinsic", 3);
  frame.camera.intrinsics = {k[0], k[4], k[2], k[5]};
  requireValid(frame.camera.intrinsics, toText(file));
}

/// The cameras are for the photos' size or the depth's, which is often a quarter of that.
void fitCamerasToPhotos(const Path& photo, Dataset& dataset) {
  Image image;
  readColorImage(photo, image);
  if (std::fabs(dataset.frames[0].camera.intrinsics.cx / image.width() - 0.5) > 0.16) return;
  for (FrameSource& frame : dataset.frames)
    frame.camera = {frame.camera.intrinsics, image.width(), image.height(), {}, true};
}

}  // namespace

std::optional<Dataset> readMvsNet(const Path& path, const DatasetOptions& options) {
  const Folder root(path);
  const Folder cameras(root.find({"cams", "cams_1"}));
  const std::vector<Path> depths =
      Folder(root.find({"depth_est", "rendered_depth_maps", "depths", "depth"}))
          .filesEnding({".pfm"});
  if (depths.empty() || cameras.filesEnding({"_cam.txt"}).empty() ||
      (options.poses && options.intrinsics))
    return std::nullopt;

  Dataset dataset;
  dataset.units_per_m = 1;
  dataset.default_voxel_m = 0;
  addFrames(dataset, depths, {});
  const std::vector<Path> files = pairFiles(dataset, cameras.filesEnding({"_cam.txt"}));
  noteUnusedFiles(dataset, cameras.filesEnding({"_cam.txt"}), files, "camera");
  for (size_t i = 0; i < files.size(); ++i) {
    FrameSource& frame = dataset.frames[i];
    try {
      readMvsCamera(
          files[i].empty() ? cameras.path() / (toText(frame.file.stem()) + "_cam.txt") : files[i],
          options, frame);
    } catch (const InputError& error) {
      rejectFrame(frame, error.message(), options);
    }
  }
  std::vector<Path> photos = imagesIn(Folder(root.find({"images", "blended_images"})));
  std::erase_if(photos, [](const Path& file) { return toText(file.stem()).ends_with("_masked"); });
  if (!photos.empty()) fitCamerasToPhotos(photos[0], dataset);
  if (!options.color && !options.no_color) attachColors(dataset, photos);
  if (options.intrinsics) {
    const Camera camera = chooseCamera(options, {}, std::nullopt, dataset);
    for (FrameSource& frame : dataset.frames) frame.camera = camera;
  }
  if (options.poses) pairWithPoseFile(dataset, {}, {}, options);
  // The confidence is a probability, so the default threshold would leave nothing.
  if (const Path confidence = root.find("confidence"); options.leastConfidence() < 1) {
    attachOwnConfidence(dataset, confidence, options);
  } else if (!confidence.empty() && !options.confidence) {
    dataset.notes.emplace_back(kUnusedProbabilityNote);
  }
  return dataset;
}

}  // namespace tsdf
