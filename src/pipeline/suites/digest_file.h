#pragma once

#include "analysis/causes.h"
#include "base/text.h"
#include "volume/blocks/summary.h"

namespace tsdf {

/// A reference that holds no voxels. It tells whether a volume has changed and why, but not where.
struct Digests {
  Hash distances;
  /// Nothing if the colours are not to be compared.
  std::optional<Hash> colors{};
  std::optional<Provenance> provenance{};

  static Digests of(const VolumeHeader& header, const VolumeSummary& summary) {
    return {summary.digest, summary.color_digest, Provenance::of(header)};
  }
};

/// A .digest file is JSON with a line for each frame, so that a change to it can be reviewed.
std::string digestFileText(const Digests& digests);
/// Throws InputError.
Digests readDigestFile(const Path& path);

}  // namespace tsdf
