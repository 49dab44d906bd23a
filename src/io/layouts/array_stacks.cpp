// What depth networks write: one .npz, or a folder of .npy files, with all frames stacked in each
// array.

#include "io/layouts/layouts.h"
#include "io/layouts/stack_files.h"

namespace tsdf {
namespace {

constexpr size_t kMostStackedFrames = 100'000;

const Names kDepthArrays = {"depth depths depth_map depth_maps", "depth_z"};
const Names kConfidenceArrays = {"depth_conf depth_confidence conf confs confidence confidences"};
const Names kColorArrays = {"images image rgb rgbs colors", "img_no_norm"};
const Names kMaskArrays = {"final_mask final_masks", "mask masks"};
const Names kIntrinsicsArrays = {"intrinsic intrinsics k ks camera_intrinsics"};
const Names kPoseArrays = {"pose poses camera_poses c2w c2ws cam_c2w cam2world cams2world"};
const Names kExtrinsicsArrays = {"extrinsic extrinsics w2c w2cs world2cam"};

void attachStack(StackFiles& stacks, ArrayFile* array, Path FrameSource::* part, Dataset& dataset) {
  if (array == nullptr) return;
  const ImageRole role = part == &FrameSource::color ? ImageRole::kColor : ImageRole::kMask;
  std::vector<Path> images = stacks.openImages(*array, dataset.frames.size(), role);
  for (size_t i = 0; i < images.size(); ++i) dataset.frames[i].*part = std::move(images[i]);
}

void attachStackedCameras(StackFiles& stacks, ArrayFile& array, Dataset& dataset) {
  const size_t frames = dataset.frames.size();
  const std::string wanted = concat("(", frames, ", 3, 3)");
  const Table table(stacks.readLines(array, frames, wanted), toText(array.path()));
  const std::vector<int64_t>& shape = array.header().shape;
  if (shape.size() < 3 && (shape.size() < 2 || std::cmp_not_equal(shape[0], frames) ||
                           shape[1] != 4 || table.allNumbers().at(1) == 0)) {
    const Camera camera = cameraOf(table);
    for (FrameSource& frame : dataset.frames) frame.camera = camera;
    return;
  }
  if (table.rows().size() != frames || shape.size() > 3) refuseShape(array, wanted);
  for (size_t i = 0; i < frames; ++i)
    dataset.frames[i].camera =
        cameraOf(Table(table.rows()[i].text, concat(array.path(), ", frame ", i)));
}

/// VGGT's `extrinsic` takes the world to the camera. MapAnything's app saves its camera-to-world
/// poses under that name, so the other arrays must tell the two apart.
bool hasMapAnythingsExtrinsic(const StackFiles& stacks) {
  return stacks.has("extrinsic") && stacks.has("final_mask final_masks depth_z") &&
         !stacks.has("pose_enc");
}

void attachStackedPoses(StackFiles& stacks, const DatasetOptions& options, Dataset& dataset) {
  ArrayFile* forward = options.poses ? nullptr : stacks.find(kPoseArrays);
  ArrayFile* array = forward != nullptr || options.poses ? forward : stacks.find(kExtrinsicsArrays);
  const size_t frames = dataset.frames.size();
  if (array == nullptr) {
    if (frames == 1 && !options.poses) return;
    return pairWithPoseFile(
        dataset, {}, concat(dataset.path, ": no array is called poses or extrinsics."), options);
  }
  const std::string wanted = concat("(", frames, ", 4, 4)");
  PoseList trajectory =
      parseTrajectory(Table(stacks.readLines(*array, frames, wanted), toText(array->path())));
  if (trajectory.poses.size() != frames) refuseShape(*array, wanted);
  if (forward == nullptr && hasMapAnythingsExtrinsic(stacks)) {
    dataset.notes.emplace_back("extrinsics taken as camera-to-world, as MapAnything saves them");
  } else if (forward == nullptr) {
    for (ListedPose& listed : trajectory.poses) listed.pose = listed.pose.inverse();
    dataset.notes.emplace_back("extrinsics taken as world-to-camera");
  }
  pairWithPoses(dataset, std::move(trajectory), options);
}

/// A confidence that is a probability would all be below the default threshold.
void attachStackedConfidence(StackFiles& stacks, const DatasetOptions& options, Dataset& dataset) {
  ArrayFile* array = stacks.find(kConfidenceArrays);
  attachStack(stacks, array, &FrameSource::confidence, dataset);
  if (array == nullptr || options.leastConfidence() < 1) return;
  Bytes bytes;
  for (size_t frame = 0; frame < dataset.frames.size(); ++frame) {
    const NpyArray slice = array->read(frame, bytes);
    for (size_t i = 0; i < slice.count(); ++i) {
      if (slice.at(i) > 1) return;
    }
  }
  for (FrameSource& frame : dataset.frames) frame.confidence.clear();
  dataset.notes.emplace_back(kUnusedProbabilityNote);
}

size_t countStackedFrames(const ArrayFile& depth) {
  const std::vector<int64_t>& shape = depth.header().shape;
  if (depth.header().items() == 0) refuseShape(depth, "(frames, height, width)");
  const size_t frames = shape.size() > 2 ? shape[0] : 1;
  if (frames <= kMostStackedFrames) return frames;
  throw InputError(concat(depth.path(), ": the array has ", countText(frames, "frame"),
                          ", and the limit is ", groupedText(kMostStackedFrames),
                          ". Save it as (frames, height, width), in several files if need be."));
}

}  // namespace

std::optional<Dataset> readArrayStacks(const Path& path, const DatasetOptions& options) {
  const auto files = std::make_shared<StackFiles>(path, options.scratch);
  StackFiles& stacks = *files;
  ArrayFile* depth = stacks.find(kDepthArrays);
  if (depth == nullptr && stacks.isArchive()) {
    throw InputError(concat(path, ": no array in it is called depth; it has ", stacks.unusedNames(),
                            ". Save depth, intrinsics and poses with numpy.savez."));
  }
  // One image in a folder is a folder of depth images.
  if (depth == nullptr || (!stacks.isArchive() && depth->header().shape.size() < 3))
    return std::nullopt;

  Dataset dataset;
  dataset.path = path;
  dataset.files = files;
  dataset.frames.resize(countStackedFrames(*depth));
  attachStack(stacks, depth, &FrameSource::file, dataset);
  if (depth->header().kind == 'f') {
    dataset.units_per_m = 1;
    dataset.default_voxel_m = 0;
  }
  if (ArrayFile* cameras = options.intrinsics ? nullptr : stacks.find(kIntrinsicsArrays)) {
    attachStackedCameras(stacks, *cameras, dataset);
  } else {
    const Camera camera =
        chooseCamera(options, findCameraFile(Folder(path)), std::nullopt, dataset);
    for (FrameSource& frame : dataset.frames) frame.camera = camera;
  }
  attachStackedPoses(stacks, options, dataset);
  if (!options.confidence) attachStackedConfidence(stacks, options, dataset);
  if (!options.masks) attachStack(stacks, stacks.find(kMaskArrays), &FrameSource::mask, dataset);
  if (!options.color && !options.no_color)
    attachStack(stacks, stacks.find(kColorArrays), &FrameSource::color, dataset);
  if (dataset.frames[0].color.empty()) attachUsualColors(dataset, Folder(path), options);
  if (const std::string unused = stacks.unusedNames(); !unused.empty())
    dataset.notes.push_back("arrays not used: " + unused);
  return dataset;
}

}  // namespace tsdf
