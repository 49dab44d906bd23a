#pragma once

#include "analysis/causes.h"
#include "base/text.h"
#include "io/text/json.h"
#include "pipeline/suites/figures.h"
#include "volume/blocks/summary.h"
#include "volume/frames/ledger.h"

namespace tsdf {

/// A reference that holds no voxels. It tells whether a volume has changed and why, but not where.
struct Digests {
  Hash distances;
  /// Nothing if the colours are not to be compared.
  std::optional<Hash> colors{};
  std::optional<Provenance> provenance{};
  KeptFigures figures{};

  static Digests of(const VolumeHeader& header, const VolumeSummary& summary) {
    return {summary.digest, summary.color_digest, Provenance::of(header)};
  }
};

/// A .digest file is JSON with a line for each frame, so that a change to it can be reviewed.
/// The .figures file beside a volume is the same, with only the digest and the figures.
std::string digestFileText(const Digests& digests);
/// Throws InputError.
Digests readDigestFile(const Path& path);

/// The frames in the order of their labels, and those without in that of their positions.
std::vector<const Ledger::value_type*> inListedOrder(const Ledger& ledger);

/// A list with an object for each frame, from which ledgerOf() gets every bit back.
Json jsonOf(const Ledger& ledger);
/// Throws as the JSON library does, or InputError.
Ledger ledgerOf(const Json& frames);

}  // namespace tsdf
