#pragma once

// Scores a model's colours against a photo that did not colour it.

#include "surface/styled_mesh.h"
#include "surface/texture/photo_source.h"

namespace tsdf {

/// Sums, which add up over photos.
struct PhotoTally {
  /// The photos that show the model, and the sum of their peak signal-to-noise ratios. Each is
  /// taken after one gain for the whole photo, so exposure does not count.
  size_t photos = 0;
  double psnr_sum_db = 0;
  /// The patches that have fine structure, and the sum of their correlations with the model's.
  /// Blur, ghosts and seams lower a correlation, and a shift of a few pixels does not.
  size_t patches = 0;
  double correlation_sum = 0;

  void operator+=(const PhotoTally& more) {
    photos += more.photos;
    psnr_sum_db += more.psnr_sum_db;
    patches += more.patches;
    correlation_sum += more.correlation_sum;
  }
};

PhotoTally tallyPhoto(const StyledMesh& model, const PosedPhoto& photo);

}  // namespace tsdf
