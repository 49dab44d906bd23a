#pragma once

// Parts of a report that several commands share.

#include "analysis/evaluation.h"
#include "analysis/verdict.h"
#include "io/recordings/recording.h"
#include "pipeline/call.h"
#include "pipeline/fusion/fusion.h"
#include "pipeline/options/plan.h"
#include "pipeline/posing/pose_finding.h"
#include "volume/blocks/summary.h"
#include "volume/frames/ledger.h"

namespace tsdf {

void reportDatasets(const FusionPlan& plan, Report& report);
void reportSettings(const VolumeHeader& header, Report& report);
void reportContent(const VolumeSummary& summary, Report& report);

/// All but the last lines, which give the causes and the result.
void reportVerdict(const Verdict& verdict, Report& report);
/// The failure, or how well the two match.
std::string verdictText(const Comparison& result);
std::string withCauses(const std::string& finding, const std::vector<std::string>& causes);

void reportEvaluation(const CulledEvaluation& result, const EvaluationOptions& options,
                      Report& report);
void reportFrameScores(const FrameScores& scores, Report& report);

void reportFusion(const FusionPlan& plan, const Fusion& fusion, Report& report);
/// `path` is empty if the volume was not saved.
void reportVolume(Map& map, const Path& path, bool is_resumed, Report& report);
/// Reports the memory of this process alone.
void reportMemory(const Map& map, Report& report);
void reportPoses(const PoseReport& poses, const FusionOptions& options, Report& report);

/// Lists the recording's topics and its tf tree.
void reportRecording(const Recording& recording, Report& report);

}  // namespace tsdf
