#pragma once

#include "base/hash.h"
#include "base/text.h"
#include "tsdf/analysis.h"
#include "tsdf/options.h"

namespace tsdf {

struct SuiteCase {
  std::string name;
  std::vector<Path> datasets{};
  FuseOptions options{};
  ComparisonOptions limits{};
  /// A volume, a grid or a .digest file. It is empty if the suite itself holds the digest.
  Path reference{};
  std::optional<Hash> digest{};
  /// Where the reference stands in the suite's text.
  int reference_offset = 0;

  [[nodiscard]] bool isByDigest() const;
};

/// The cases of a suite, in its order. Throws InputError, with the line, for any fault in it. Two
/// cases that share a reference are one, since accepting either would change the other.
std::vector<SuiteCase> readSuite(const Path& file);

/// Replaces the digest that a case has in the suite, and changes no other byte.
void replaceDigest(const Path& file, const SuiteCase& item, const Hash& digest);

}  // namespace tsdf
