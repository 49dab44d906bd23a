#pragma once

// One reader for each layout. A reader returns nothing if the path is not in its layout, and throws
// InputError if it is but something is wrong.

#include "base/file.h"
#include "base/observer.h"
#include "io/datasets/camera_file.h"
#include "io/datasets/companions.h"
#include "io/datasets/dataset.h"
#include "io/datasets/omissions.h"
#include "io/datasets/pairing.h"
#include "io/datasets/pose_file.h"
#include "io/geometry/cloud_file.h"

namespace tsdf {

std::optional<Dataset> readSevenScenes(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readTum(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readIclNuim(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readScanNet(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readReplica(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readNerfstudio(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readColmap(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readStrayScanner(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readArkitScenes(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readMvsNet(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readArrayStacks(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readRedwood(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readDepthFolder(const Path& path, const DatasetOptions& options);

std::optional<Dataset> readKitti(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readStanford(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readCloudFolder(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readSingleCloud(const Path& path, const DatasetOptions& options);

/// Reads one sensor of a ROS recording. Returns nothing if the path is no recording.
std::optional<Dataset> readRosRecording(const Path& path, const DatasetOptions& options);

class IndexedSource;
/// Reads each frame once, and tells `count`. The source must outlive the result.
Dataset listIndexedSource(IndexedSource& source, const Counter& count);

/// If the path is, or holds, a file in a well-known format that has no reader here, returns a
/// sentence that names the format and a way to convert it. Otherwise returns "".
std::string describeOtherFormat(const Path& path);

}  // namespace tsdf
