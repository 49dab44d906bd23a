#pragma once

#include "pipeline/suites/case_report.h"

namespace tsdf {

Output suitePageOutput(const Path& path);

/// A page that needs no other file: a table of all cases, and then their figures, warnings and
/// failures.
std::string suitePage(const std::string& title, std::span<const CaseReport> cases);

}  // namespace tsdf
