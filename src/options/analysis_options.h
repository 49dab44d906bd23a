#pragma once

#include "analysis/evaluation.h"
#include "options/option_values.h"
#include "options/plan.h"

namespace tsdf {

/// What may differ between volumes that match.
OptionGroup limitOptions();
ComparisonOptions readComparisonOptions(const OptionValues& values);

OptionGroup evaluationOptions();
EvaluationOptions readEvaluationOptions(const OptionValues& values);

/// Keeps what the plan's frames saw. The plan must outlive the result.
Culling cullingBy(const FusionPlan& plan, bool of_mesh_too);
/// Plans the datasets of `visible-from`, if there are any.
Culling readCulling(const OptionValues& values, const Observer& observer, FusionPlan& plan);

}  // namespace tsdf
