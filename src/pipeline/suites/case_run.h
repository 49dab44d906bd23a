#pragma once

#include "base/outputs.h"
#include "pipeline/call.h"
#include "pipeline/suites/case_report.h"
#include "pipeline/suites/suite_file.h"

namespace tsdf {

/// Fuses one case, holds it against what is expected and against its reference, or accepts it. An
/// error ends only the case. `reports` are the files that must not replace its inputs.
CaseReport runCase(const SuiteCase& item, const Path& suite, const SuiteOptions& options,
                   const OutputCheck& reports, const Call& suite_call);

}  // namespace tsdf
