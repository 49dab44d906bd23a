#pragma once

// Notes for the summary on what a reader passes over, and on what some frames lack.

#include "io/datasets/dataset.h"

namespace tsdf {

constexpr std::string_view kUnusedProbabilityNote =
    "the confidence is at most 1, and unused (see --min-confidence)";

/// Notes the things, each a `noun`, that have no depth image. `names` may be empty.
void noteLackOfDepth(Dataset& dataset, const std::vector<std::string>& names,
                     std::string_view noun);

/// The same for those of `files` that are not among `used`.
void noteUnusedFiles(Dataset& dataset, const std::vector<Path>& files, std::vector<Path> used,
                     std::string_view noun);

/// The same for those that no frame has as that part.
void noteUnusedFiles(Dataset& dataset, const std::vector<Path>& files, Path FrameSource::* part);

/// Notes the frames that have no photo, if others have one.
void noteLackOfPhotos(Dataset& dataset);

/// For a layout's own confidence images. A frame without one would add the readings that the others
/// leave out, so it is skipped, unless the confidence is not needed or most frames have none.
void settleLackOfConfidence(Dataset& dataset, const DatasetOptions& options);

}  // namespace tsdf
