#pragma once

// Parts of a report that several commands share.

#include "blocks/summary.h"
#include "cli/command.h"
#include "frames/ledger.h"
#include "options/plan.h"

namespace tsdf {

/// "(1.2, -0.4, 3)"
std::string pointText(Double3 point_m);

void reportDatasets(const FusionPlan& plan, Report& report);
void reportSettings(const VolumeHeader& header, Report& report);
void reportContent(const VolumeSummary& summary, Report& report);

/// The time that each stage of a command took.
class StageTimes {
 public:
  /// Ends a stage, and starts the next.
  void end(const std::string& stage);
  void report(Report& report) const;

 private:
  Stopwatch total_;
  Stopwatch stage_;
  std::vector<std::pair<std::string, double>> seconds_;
};

}  // namespace tsdf
