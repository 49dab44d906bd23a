#pragma once

// The files that go with each depth image: its colour, mask, confidence and intrinsics.

#include "io/datasets/dataset.h"
#include "io/datasets/folder.h"

namespace tsdf {

std::vector<Path> depthImagesIn(const Folder& folder);
/// The folder's images of any format that can hold colour, a mask or confidence.
std::vector<Path> imagesIn(const Folder& folder);

/// Adds a frame for each file, with the time in the file's name if it has one.
void addFrames(Dataset& dataset, const std::vector<Path>& depth_images, const Camera& camera);

/// For each frame its file, or an empty path. They are paired by the time, else the name, else the
/// number in the file's name, or else in order. Throws InputError if none of those pairs any.
std::vector<Path> pairFiles(const Dataset& dataset, const std::vector<Path>& files);

/// These do nothing for an empty list or path. Only colour may be missing for some frames.
void attachColors(Dataset& dataset, const std::vector<Path>& files);
void attachToEach(Dataset& dataset, const Path& folder, Path FrameSource::* role);

/// Attaches the confidence images that come with a layout, unless --confidence is given. Some may
/// be missing.
void attachOwnConfidence(Dataset& dataset, const Path& folder, const DatasetOptions& options);

/// What becomes of a frame that has no intrinsics file.
enum class CameraGaps : uint8_t { kRefuse, kSkipFrame };

/// The folder holds a file for each frame, or one for the depth camera.
void attachCameras(Dataset& dataset, const Path& folder, const DatasetOptions& options,
                   CameraGaps gaps = CameraGaps::kRefuse);

/// Attaches the images of the dataset's colour folder, unless --color or --no-color is given.
void attachUsualColors(Dataset& dataset, const Folder& root, const DatasetOptions& options);

/// Throws InputError, or with --skip-bad-frames makes the frame one to skip.
void rejectFrame(FrameSource& frame, const Message& message, const DatasetOptions& options);

}  // namespace tsdf
