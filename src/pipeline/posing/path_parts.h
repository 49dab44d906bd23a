#pragma once

// What becomes of a path that tracking could not determine as a whole.

#include "io/datasets/found_poses.h"
#include "pipeline/options/plan.h"

namespace tsdf {

/// One pose or none for each job.
using JobPoses = std::vector<std::optional<Pose>>;

/// Frames that hold together, by the numbers of their jobs in rising order, and their poses.
using PathPart = std::vector<std::pair<size_t, Pose>>;

/// The first frame that has both a given and a tracked pose sets the world. With no such frame,
/// the part's first frame is at the origin.
JobPoses posesOfPart(const PathPart& part, const FusionPlan& plan);

PoseList poseFileOf(const Dataset& dataset, const FusionPlan& plan, const JobPoses& poses,
                    PoseOrigin origin);

/// Throws InputError unless the first part, which is the largest, has at least half of all their
/// frames. It first writes each part's poses to a new folder beside `output`, if that is named.
void requireMostInOnePart(std::span<const PathPart> parts, const FusionPlan& plan,
                          const Path& output);

/// `lost` has the numbers of the jobs, in order.
Message describeLost(std::span<const size_t> lost, std::span<const PathPart> parts,
                     const FusionPlan& plan);

}  // namespace tsdf
