#pragma once

#include "base/hash.h"
#include "base/text.h"
#include "pipeline/suites/figures.h"

namespace tsdf {

struct SuiteCase {
  std::string name;
  std::vector<Path> datasets{};
  /// They name no file to write.
  FuseToFilesOptions options{};

  std::vector<Expectation> expected{};
  /// The true surface, and a dataset of frames that are not fused. Either may be empty.
  Path truth{};
  Path against{};
  /// Only `scoring` and `cull` are used.
  EvaluateOptions evaluation{};
  /// A case that only has a reference needs neither.
  bool wants_model = false;
  bool wants_map = false;
  /// Whether its preset describes a model.
  bool has_preset_model = false;
  /// The extension of the model's file, without its dot.
  std::optional<std::string> format{};

  /// A volume, a grid or a .digest file. It is empty if there is none, or the suite holds the
  /// digest.
  Path reference{};
  std::optional<Hash> digest{};
  /// Where the reference stands in the suite's text.
  int reference_offset = 0;
  ComparisonOptions limits{};

  [[nodiscard]] bool hasProducts() const { return wants_model || has_preset_model || wants_map; }
  [[nodiscard]] bool hasReference() const { return digest || !reference.empty(); }
  [[nodiscard]] bool isByDigest() const;
  /// The file beside a volume that holds its figures. It is empty for other references.
  [[nodiscard]] Path figuresFile() const;
};

/// The cases of a suite, in its order. Their data is in the folder `data`, or if that is empty in
/// the suite's own. Throws InputError, with the line, for any fault in it. Two cases that share a
/// reference are one, since accepting either would change the other.
std::vector<SuiteCase> readSuite(const Path& file, const Path& data);

/// Replaces the digest that a case has in the suite, and changes no other byte.
void replaceDigest(const Path& file, const SuiteCase& item, const Hash& digest);

}  // namespace tsdf
