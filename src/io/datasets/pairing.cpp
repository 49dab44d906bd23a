#include "io/datasets/pairing.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "io/datasets/companions.h"
#include "io/datasets/pose_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

void pairByTime(Dataset& dataset, const DatasetOptions& options) {
  const Timeline& timeline = *dataset.timeline;
  dataset.body_at_time = [poses = dataset.timeline](double time_s) {
    return poses->at(time_s).pose;
  };
  for (FrameSource& frame : dataset.frames) {
    const auto [pose, obstacle] = timeline.at(frame.time_s.value_or(0) + options.time_offset_s);
    if (pose) {
      frame.world_from_sensor = *pose;
    } else {
      frame.why_no_pose = obstacle;
    }
  }
}

/// The name that a frame's files share: "a.depth.png", "a_pose.txt" and "a" are all "a".
std::string frameNameOf(const Path& file) {
  // In a name such as "1305031102.160407", the digits after the dot are no extension.
  const bool has_extension =
      extensionOf(file).find_first_not_of(".0123456789") != std::string::npos;
  std::string name = lowerCase(toText(has_extension ? file.stem() : file.filename()));
  for (const std::string_view role : {".pose", ".depth", ".color", "_pose", "_depth", "_color"}) {
    if (name.ends_with(role)) name.erase(name.size() - role.size());
  }
  return name;
}

/// Of several poses for frames of one name, as in "left/0.png" and "right/0.png", the folder
/// decides.
const ListedPose& theOneFor(const FrameSource& frame, std::vector<const ListedPose*> poses,
                            const PoseList& trajectory) {
  if (poses.size() > 1) {
    std::erase_if(poses, [&](const ListedPose* pose) {
      return pose->file.parent_path().filename() != frame.file.parent_path().filename();
    });
  }
  if (poses.size() == 1) return *poses[0];
  throw InputError(concat(frame.file, ": ", trajectory.name,
                          " has several poses of that name. Keep only this frame's."));
}

/// False unless some pose has a frame's name.
bool pairByName(Dataset& dataset, const PoseList& trajectory) {
  std::map<std::string, std::vector<const ListedPose*>> by_name;
  for (const ListedPose& pose : trajectory.poses) {
    if (!pose.file.empty()) by_name[frameNameOf(pose.file)].push_back(&pose);
  }
  const auto is_named = [&](const FrameSource& frame) {
    return by_name.contains(frameNameOf(frame.file));
  };
  if (std::ranges::none_of(dataset.frames, is_named)) return false;
  for (FrameSource& frame : dataset.frames) {
    if (is_named(frame)) {
      setPose(frame, theOneFor(frame, by_name[frameNameOf(frame.file)], trajectory));
    } else if (trajectory.names_frames) {
      frame.why_no_pose = "the list of poses does not name it";
    } else {
      throw InputError(concat(frame.file, ": ", trajectory.name,
                              " has no pose file of that name. Add it, or move this file away."));
    }
  }
  return true;
}

std::optional<uint64_t> numberOf(const ListedPose& pose) {
  return pose.number ? pose.number : numberInName(pose.file);
}

/// False if both frames and poses are numbered, and one has a gap where the other has none.
bool numbersRunAlike(const Dataset& dataset, const PoseList& trajectory) {
  std::set<uint64_t> offsets;
  for (size_t i = 0; i < dataset.frames.size(); ++i) {
    const auto of_frame = numberInName(dataset.frames[i].file);
    const auto of_pose = numberOf(trajectory.poses[i]);
    if (!of_frame || !of_pose) return !trajectory.names_frames;
    // A time in a name says nothing about a frame's number.
    if (trajectory.poses[i].number && dataset.frames[i].time_s) return true;
    offsets.insert(*of_frame - *of_pose);
  }
  return offsets.size() <= 1;
}

void pairByNumber(Dataset& dataset, const PoseList& trajectory) {
  const auto refuse = [&](const std::string& obstacle) {
    throw InputError(concat(trajectory.name, ": there are ",
                            countText(trajectory.poses.size(), "pose"), " for ",
                            countText(dataset.frames.size(), "frame"),
                            ", and the numbers in the files' names do not index them: ", obstacle,
                            ". Give one pose for each frame, or times for both."));
  };
  // A pose file that is one of many is known by its own number, not by its place.
  std::map<uint64_t, const ListedPose*> by_number;
  // A line that starts with a frame's number in place of a time is known by that number.
  const bool numbered = std::ranges::all_of(trajectory.poses, [](const ListedPose& pose) {
    const double time = pose.time_s.value_or(-1);
    return time >= 0 && time < 1e8 && time == std::floor(time);
  });
  for (const ListedPose& pose : trajectory.poses) {
    const uint64_t place = numbered ? static_cast<uint64_t>(pose.time_s.value_or(0))
                                    : static_cast<uint64_t>(&pose - trajectory.poses.data());
    if (trajectory.names_frames && !numberOf(pose))
      refuse(concat(pose.file, " is the name of no frame"));
    const bool is_new = by_number.emplace(numberOf(pose).value_or(place), &pose).second;
    if (!is_new && trajectory.names_frames)
      refuse(concat(pose.file, " is not the only one with its number"));
  }
  // Such lines may leave frames out, if each of them is a frame's.
  std::set<std::optional<uint64_t>> frame_numbers;
  for (const FrameSource& frame : dataset.frames) frame_numbers.insert(numberInName(frame.file));
  const bool may_leave_out =
      numbered && by_number.size() > 1 && std::ranges::all_of(by_number, [&](const auto& entry) {
        return frame_numbers.contains(entry.first);
      });
  std::set<uint64_t> used;
  for (FrameSource& frame : dataset.frames) {
    const std::string name = toText(frame.file.filename());
    const std::optional<uint64_t> number = numberInName(frame.file);
    if (!number) {
      refuse(name + " has none");
    } else if (!by_number.contains(*number) && may_leave_out) {
      frame.why_no_pose = "the list of poses does not have its number";
    } else if (!by_number.contains(*number)) {
      refuse(concat("there is no pose ", *number, ", counting from 0, for ", name));
    } else if (!used.insert(*number).second) {
      refuse(concat(name, " is not the only one with ", *number));
    } else {
      setPose(frame, *by_number[*number]);
    }
  }
  // Frames 1 to N with N + 1 poses fit either way of counting.
  if (!numbered && !used.contains(0) && used.size() + 1 == trajectory.poses.size() &&
      !numberOf(trajectory.poses[0]) && trajectory.poses[0].file.empty()) {
    dataset.warnings.push_back(trajectory.name +
                               ": there is no frame 0, so the first pose is unused. If frames "
                               "count from 1, remove the last pose");
  }
}

}  // namespace

ListedPose applyPoseOptions(ListedPose listed, const DatasetOptions& options) {
  if (listed.as_xyzw && options.quaternion_order == QuaternionOrder::kWxyz)
    listed.pose.rotation = withWFirst(*listed.as_xyzw).rotation();
  if (options.invert_poses) listed.pose = listed.pose.inverse();
  return listed;
}

void readPoseOf(FrameSource& frame, const Folder& folder, const std::string& name,
                const DatasetOptions& options) {
  try {
    const Path file = folder.find(name);
    if (file.empty() && options.track) {
      frame.why_no_pose = "it has no file of its pose";
      return;
    }
    if (file.empty()) {
      throw InputError(
          Message(frame.file, ": its pose, ", name,
                  ", is missing. Add it, or pass {poses FILE}, {track} or {skip-bad-frames}."));
    }
    setPose(frame, applyPoseOptions(readPose(file), options));
  } catch (const InputError& error) {
    rejectFrame(frame, error.message(), options);
  }
}

void goWithoutPoses(Dataset& dataset, const Message& lack, const DatasetOptions& options) {
  if (!options.track)
    throw InputError(Message(lack, " Pass {poses FILE}, or {track} to find them."));
  for (FrameSource& frame : dataset.frames) frame.why_no_pose = "the dataset has none";
  if (dataset.scans) dataset.scans->has_poses = true;
}

void pairWithPoseFile(Dataset& dataset, const Path& file, const Message& lack,
                      const DatasetOptions& options) {
  if (!options.poses && file.empty()) return goWithoutPoses(dataset, lack, options);
  pairWithPoses(dataset, readTrajectory(options.poses.value_or(file)), options);
}

void setPose(FrameSource& frame, const ListedPose& pose) {
  frame.world_from_sensor = pose.pose;
  if (!frame.time_s) frame.time_s = pose.time_s;
  frame.why_no_pose = pose.valid ? Message() : Message("the dataset marks it as lost");
}

void pairWithPoses(Dataset& dataset, PoseList trajectory, const DatasetOptions& options) {
  for (ListedPose& listed : trajectory.poses) {
    listed = applyPoseOptions(listed, options);
    if (listed.as_xyzw) dataset.has_quaternions = true;
  }
  const auto has_time = [](const FrameSource& frame) { return frame.time_s.has_value(); };
  if (trajectory.hasTimes())
    dataset.timeline = std::make_shared<Timeline>(trajectory, options.max_time_gap_s);
  dataset.time_offset_s = options.time_offset_s;
  dataset.pose_file = pathOf(trajectory.name);
  if (dataset.scans) dataset.scans->has_poses = true;
  std::string how = "by name";
  if (options.track && trajectory.poses.size() == 1 && trajectory.poses[0].file.empty() &&
      !dataset.frames.empty()) {
    goWithoutPoses(dataset, {}, options);
    setPose(dataset.frames[0], trajectory.poses[0]);
    how = "with the first frame";
  } else if (trajectory.hasTimes() && std::ranges::all_of(dataset.frames, has_time)) {
    pairByTime(dataset, options);
    how = "by time";
  } else if (pairByName(dataset, trajectory)) {
  } else if (trajectory.poses.size() == dataset.frames.size() &&
             numbersRunAlike(dataset, trajectory)) {
    for (size_t i = 0; i < dataset.frames.size(); ++i)
      setPose(dataset.frames[i], trajectory.poses[i]);
    how = "in order";
  } else {
    pairByNumber(dataset, trajectory);
    how = "by the numbers in the files' names";
  }
  dataset.notes.push_back(concat(countText(trajectory.poses.size(), "pose"), " from ",
                                 trajectory.name, ", paired ", how));
  for (const Path& file : trajectory.left_out) {
    dataset.notes.push_back(concat("left out ", file, ", which is no frame's pose"));
  }
}

}  // namespace tsdf
