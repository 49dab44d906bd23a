#pragma once

// Why two volumes differ, from their settings and ledgers.

#include "volume/frames/ledger.h"

namespace tsdf {

/// What a volume was made of, and by what.
struct Provenance {
  /// The value of each option, as text.
  std::map<std::string, std::string> settings;
  Ledger ledger;
  std::string version;

  static Provenance of(const VolumeHeader& header);
};

/// What a report calls two volumes.
struct SideNames {
  std::string a = "A";
  std::string b = "B";
};

/// The frame's label, or else where its sensor was.
std::string frameText(const FrameRecord& record, const LedgerEntry& entry);

/// A phrase for each difference, from A to B. If there is none, and yet `contents_differ`, the
/// phrase names the programs.
std::vector<std::string> causesOfDifference(const Provenance& a, const Provenance& b,
                                            bool contents_differ, const SideNames& sides = {});

}  // namespace tsdf
