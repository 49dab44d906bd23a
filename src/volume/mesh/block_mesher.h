#pragma once

// The steps of MarchingCubes for a CPU, a whole block at a time and in SIMD. They give the bytes of
// the scalar rule, which the tests hold them against.

#include "rules/marching_cubes.h"

namespace tsdf {

/// These run a step on the blocks [first, end).
void findCubesOfBlocks(const MarchingCubes& steps, int first, int end);
void findEdgesOfBlocks(const MarchingCubes& steps, int first, int end);

/// Writes what the blocks [first, end) own. The pointers are to the places of the first block's.
void writeMeshOfBlocks(const MarchingCubes& steps, int first, int end, Vertex* vertices,
                       Triangle* triangles);

}  // namespace tsdf
