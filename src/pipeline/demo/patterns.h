#pragma once

// Prints for the demo's shapes. They have detail that is finer than a voxel, as real things do.

#include "pipeline/demo/scene.h"

namespace tsdf {

Rgba floorboards(Double3 place_m, Rgba color);
Rgba woodGrain(Double3 place_m, Rgba color);
Rgba wallpaper(Double3 place_m, Rgba color);
Rgba plaid(Double3 place_m, Rgba color);
/// This is for an oval of 2 x 1.5 m.
Rgba rug(Double3 place_m, Rgba color);
/// These are for a picture that faces along y, and one that faces along x.
Rgba landscape(Double3 place_m, Rgba color);
Rgba poster(Double3 place_m, Rgba color);
Rgba bookSpine(Double3 place_m, Rgba color);

}  // namespace tsdf
