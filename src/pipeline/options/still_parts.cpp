#include "pipeline/options/still_parts.h"

#include "io/datasets/rim_survey.h"
#include "io/datasets/view_survey.h"
#include "pipeline/options/turntable.h"

namespace tsdf {
namespace {

void warnOfStillView(const Dataset& dataset, Double3 change_in_camera_m, const Observer& observer) {
  const auto first = std::ranges::find_if(
      dataset.frames, [](const FrameSource& frame) { return frame.why_no_pose.empty(); });
  const Pose world_from_camera = first != dataset.frames.end() ? first->world_from_sensor : Pose{};
  const Double3 place_m = world_from_camera * change_in_camera_m;
  observer.warn(Message(dataset.path, ": most of the view stands still while the part near ",
                        pointText(floorEach(place_m * 100.0 + Double3{0.5, 0.5, 0.5}) / 100.0),
                        " changes, so {track} will find a still camera. If that part is an "
                        "object on a turntable, put a {region} around it."));
}

}  // namespace

void allowForWhatStaysInView(Dataset& dataset, const FusionOptions& options,
                             const Observer& observer, FusionPlan& plan) {
  if (dataset.options.track && options.find_object && followTurntable(dataset, plan)) return;
  const bool tracks_all = dataset.options.track && !options.region;
  const bool has_box_of_object = options.find_object && options.region;
  if (dataset.options.keep_fixed_parts && !tracks_all && !has_box_of_object) return;
  ViewSurvey survey = surveyView(dataset, plan.ranges.back().min_m);
  if (tracks_all && survey.change_in_still_view_m)
    warnOfStillView(dataset, *survey.change_in_still_view_m, observer);
  // A camera that moves is placed by all that it sees, as it is when the box is yet to be found.
  if (has_box_of_object && survey.change_in_still_view_m) plan.followed_region = options.region;
  if (dataset.options.keep_fixed_parts || !survey.fixed_parts) return;
  dataset.fixed_parts = std::make_shared<FixedParts>(*std::move(survey.fixed_parts));
  dataset.notes.push_back(concat("parts in ", fixedText(100 * dataset.fixed_parts->share, 1),
                                 "% of the view, about ",
                                 fixedText(dataset.fixed_parts->depth_m, 2),
                                 " m away, move with the sensor, so they are left out (see ",
                                 asFlag({"keep-fixed-parts"}), ")"));
}

void allowForRim(Dataset& dataset) {
  std::optional<PhotoRim> rim = dataset.options.no_color ? std::nullopt : surveyRim(dataset);
  if (!rim) return;
  dataset.notes.push_back(concat("the photos have a black rim, so ",
                                 fixedText(100 * rim->share(), 1), "% of each colours nothing"));
  dataset.photo_rim = std::make_shared<PhotoRim>(*std::move(rim));
}

}  // namespace tsdf
