#include "pipeline/options/frame_choice.h"

#include "pipeline/options/frame_slice.h"

namespace tsdf {
namespace {

void keepTimes(const Dataset& dataset, const TimeRange& range, std::vector<size_t>& chosen) {
  if (!range.start_s && !range.stop_s) return;
  if (!std::ranges::all_of(dataset.frames,
                           [](const FrameSource& frame) { return frame.time_s.has_value(); }))
    throw InputError(Message(
        dataset.path, ": its frames have no times for {time-range}. Choose them with {frames}."));
  const auto time_of = [&](size_t index) { return dataset.frames[index].time_s.value_or(0); };
  const double start_s = dataset.start_s.value_or(time_of(0));
  std::erase_if(chosen, [&](size_t index) { return !holds(range, time_of(index), start_s); });
  if (!chosen.empty()) return;
  throw InputError(Message(dataset.path, ": {time-range} chooses no frame. Their times run from ",
                           fixedText(time_of(0) - start_s, 3), " to ",
                           fixedText(time_of(dataset.frames.size() - 1) - start_s, 3), " s."));
}

/// It goes by the frame's place in its dataset, so a run that starts later holds out the same ones.
bool isHeldOut(const FrameJob& job) {
  const DatasetOptions& options = job.dataset->options;
  const auto place = static_cast<int64_t>(frameIndexOf(job)) / std::abs(options.frames.step);
  return options.hold_out > 0 && (place + 1) % options.hold_out == 0;
}

void renumber(std::vector<FrameJob>& jobs) {
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].number = i;
}

}  // namespace

void chooseFrames(const Dataset& dataset, const DatasetOptions& input, const Observer& observer,
                  FusionPlan& plan) {
  std::vector<size_t> chosen = indicesOf(input.frames, dataset.frames.size());
  if (chosen.empty()) {
    throw InputError(Message(dataset.path, ": {frames} chooses none of its ",
                             countText(dataset.frames.size(), "frame"), ". They count from 0."));
  }
  keepTimes(dataset, input.time_range, chosen);
  const size_t earlier_jobs = plan.jobs.size();
  for (const size_t index : chosen) {
    const FrameSource& source = dataset.frames[index];
    if (source.skip_reason.empty()) {
      plan.jobs.push_back(
          {&dataset, &source, plan.ranges.back(), !input.no_color, plan.jobs.size()});
    } else {
      ++plan.frames_skipped;
      observer.warn(Message(source.file, ": skipped: ", source.skip_reason));
    }
  }
  if (plan.jobs.size() > earlier_jobs) return;
  const FrameSource& first = dataset.frames[chosen.front()];
  throw InputError(Message(
      dataset.path, ": every frame was skipped, such as ", first.file.filename(), ": ",
      first.skip_reason,
      first.why_no_pose.empty() ? Message() : Message(". Check the poses, or pass {track}.")));
}

void follow(SensorPath path, const Dataset& dataset, FusionPlan& plan) {
  const auto shared = std::make_shared<const SensorPath>(std::move(path));
  for (FrameJob& job : plan.jobs) {
    if (job.dataset == &dataset) job.path = shared;
  }
  std::erase_if(plan.jobs, [](const FrameJob& job) { return !job.poseOfFrame(frameIndexOf(job)); });
  renumber(plan.jobs);
}

bool checkHoldOut(const FusionPlan& plan) {
  const auto holds_out = [](const auto& dataset) { return dataset->options.hold_out > 0; };
  if (std::ranges::none_of(plan.datasets, holds_out)) return false;
  const auto count = std::ranges::count_if(plan.jobs, isHeldOut);
  if (count > 0 && count < std::ssize(plan.jobs)) return true;
  throw InputError(Message("{hold-out} takes ", std::string(count == 0 ? "none" : "all"),
                           " of the ", countText(plan.jobs.size(), "frame"),
                           ". Give it a number from 2 up to that count, or leave it out."));
}

void setAsideHeldOut(FusionPlan& plan) {
  if (!checkHoldOut(plan)) return;
  const auto held_out = std::make_shared<FusionPlan>(plan);
  std::erase_if(held_out->jobs, std::not_fn(isHeldOut));
  std::erase_if(plan.jobs, isHeldOut);
  renumber(held_out->jobs);
  renumber(plan.jobs);
  plan.held_out = held_out;
}

}  // namespace tsdf
