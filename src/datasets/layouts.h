#pragma once

// One reader for each layout. A reader returns nothing if the path is not in its layout, and throws
// InputError if it is but something is wrong.

#include "datasets/dataset.h"

namespace tsdf {

std::optional<Dataset> readSevenScenes(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readTum(const Path& path, const DatasetOptions& options);

std::optional<Dataset> readKitti(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readStanford(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readCloudFolder(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readSingleCloud(const Path& path, const DatasetOptions& options);

}  // namespace tsdf
