#pragma once

#include <nlohmann/json_fwd.hpp>

#include "io/datasets/dataset.h"
#include "io/datasets/folder.h"

namespace tsdf {

class Table;

/// Reads a file of either kind below.
Camera readCamera(const Path& file);
/// Parses a 3x3, 3x4 or 4x4 matrix, "fx fy cx cy" or "width height fx fy cx cy".
Camera cameraOf(const Table& table);
/// Parses Open3D's "intrinsic_matrix", or the keys fx, fy, cx and cy, at the top or under "camera".
Camera cameraOf(const nlohmann::ordered_json& json, const std::string& where);
/// Reads the camera from an option's numbers, or from the file that it names.
Camera cameraOfOption(const FileOrNumbers& given, const char* option);

/// Throws InputError, starting with `where`, unless an image's side can be that long.
int imageSide(double pixels, const std::string& where);

/// The folder that --intrinsics names, or an empty path. openDataset() reads it.
Path intrinsicsFolder(const DatasetOptions& options);

/// The intrinsics file of a layout that has a usual camera, or an empty path.
Path findCameraFile(const Folder& folder);

/// The camera of --intrinsics if that is given, else that of `file` if there is one, else `usual`.
/// The dataset's notes say if it is one of the last two.
Camera chooseCamera(const DatasetOptions& options, const Path& file,
                    const std::optional<Camera>& usual, Dataset& dataset);

/// Brings normalised intrinsics to the pixels of the first depth image that has them.
void scaleNormalizedCameras(Dataset& dataset, const DatasetOptions& options);

}  // namespace tsdf
