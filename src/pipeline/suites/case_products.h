#pragma once

#include "pipeline/call.h"
#include "pipeline/options/plan.h"
#include "pipeline/suites/suite_file.h"

namespace tsdf {

/// Makes the model and the map that a case asks for, as the command would, and scores the model.
/// The call's report gets their figures. The files go into `folder`.
void measureProducts(const SuiteCase& item, const FusionPlan& plan, Map& map, const Path& folder,
                     Call& call);

}  // namespace tsdf
