#pragma once

// Cuts the thing that the cameras circle out of the mesh of its scene.

#include "surface/editing/backdrop.h"
#include "volume/blocks/summary.h"
#include "volume/frames/ledger.h"

namespace tsdf {

/// Where an object is looked for.
struct SearchSpace {
  /// Takes the box that was given, or else the space that the cameras circle. Throws InputError if
  /// there is neither.
  SearchSpace(const std::optional<Bounds>& given, std::span<const Pose> world_from_cameras);

  Bounds box;
  /// Whether the box is known to be around an object.
  bool is_given;
};

/// Leaves only the object, with no vertex moved, and returns the planes that it was cut from.
/// Throws InputError, with the cause and the cure, if no object is found.
std::vector<Backdrop> isolateObject(Mesh& mesh, const VolumeHeader& header,
                                    const SearchSpace& space);

}  // namespace tsdf
