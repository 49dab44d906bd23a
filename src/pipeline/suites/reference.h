#pragma once

#include "analysis/field.h"
#include "pipeline/call.h"
#include "pipeline/suites/case_report.h"
#include "pipeline/suites/digest_file.h"
#include "pipeline/suites/suite_file.h"

namespace tsdf {

/// The reference of a case: a volume, a grid, a .digest file, or digits in the suite. What the
/// methods find goes into the case's report.
class Reference {
 public:
  Reference(const SuiteCase& item, Call& call, CaseReport& report, bool draws_pictures)
      : item_(item), call_(call), report_(report), draws_pictures_(draws_pictures) {}

  [[nodiscard]] bool exists() const;
  [[nodiscard]] bool isVolume() const;
  /// The figures that it was accepted with. Those of earlier releases, grids and digits have none.
  [[nodiscard]] KeptFigures figures() const;

  /// Fails the case unless the map matches within its limits. Returns whether they are equal.
  bool judge(Map& map);

  /// A suite may come with data, so this throws InputError unless what it names is a reference.
  void requireRenewable() const;
  /// Makes or renews it. What is right already is not touched.
  void accept(Map& map, const KeptFigures& figures, const Path& suite);

  /// Adds a picture of the result alone to the report.
  void drawResult(Map& map);

 private:
  bool judgeByDigest(Map& map);
  bool judgeByField(Map& map);
  void adviseAccepting();
  void addPicture(const std::string& caption, const std::function<std::optional<Image>()>& draw);
  /// With its figures. Throws InputError if it is missing or damaged.
  [[nodiscard]] Digests stored() const;

  const SuiteCase& item_;
  Call& call_;
  CaseReport& report_;
  bool draws_pictures_;
};

}  // namespace tsdf
