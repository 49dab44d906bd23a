#include "surface/texture/photo_set.h"

#include <numeric>
#include <utility>

#include "base/parallel.h"
#include "base/percentile.h"
#include "slam/twist.h"

namespace tsdf {

PhotoSet::PhotoSet(const PhotoSource& source, const Mesh& mesh, const MemoryBudget& memory,
                   const Observer& observer)
    : source_(source), rasterizer_(mesh), memory_(memory), observer_(observer) {
  const std::vector<Pose> poses = source.poses();
  for (size_t number = 0; number < poses.size(); ++number) entries.push_back({number, 1});
  measureScale();
  if (depth_m_ > 0) keepDistinctViews(poses);
}

std::vector<uint32_t> PhotoSet::all() const {
  std::vector<uint32_t> chosen(entries.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  return chosen;
}

void PhotoSet::measureScale() {
  constexpr size_t kSurveyed = 12;
  std::vector<double> depths_m;
  std::vector<double> pixels_m;
  const auto measure = [&](std::span<const Open* const> batch) {
    for (const Open* photo : batch) {
      const std::optional<double> depth_m = photo->view.typicalDepthM();
      if (!depth_m) continue;
      depths_m.push_back(*depth_m);
      pixels_m.push_back(*depth_m / std::fabs(photo->view.view().intrinsics.fx));
    }
  };
  // Evenly spread photos come first, and others only if those show nothing of the mesh.
  const size_t stride = divideRoundingUp(entries.size(), kSurveyed);
  for (size_t first = 0; first < stride && depths_m.empty(); ++first) {
    std::vector<uint32_t> chosen;
    for (size_t i = first; i < entries.size(); i += stride)
      chosen.push_back(static_cast<uint32_t>(i));
    forEachBatch("measuring photos", chosen, measure);
  }
  depth_m_ = medianOf(depths_m);
  pixel_m_ = medianOf(pixels_m);
}

void PhotoSet::keepDistinctViews(const std::vector<Pose>& poses) {
  // Both are shares of the depth. Photos that are farther apart are no video, and show no speed.
  constexpr double kSameView = 0.015;
  constexpr double kNoVideo = 0.2;
  const auto apart = [&](size_t a, size_t b) {
    return displacementM(poses[a], poses[b], depth_m_) / depth_m_;
  };
  std::vector<double> speeds(poses.size());
  for (size_t i = 0; i < poses.size(); ++i) {
    const size_t before = std::max<size_t>(i, 1) - 1;
    const size_t after = std::min(i + 1, poses.size() - 1);
    if (after > before) speeds[i] = apart(before, after) / static_cast<double>(after - before);
  }
  const double usual = medianOf(speeds);
  entries.clear();
  for (size_t i = 0, start = 0; i < poses.size(); ++i) {
    const double speed = usual > 0 && usual < kNoVideo ? std::min(speeds[i] / usual, 3.0) : 0;
    const Entry entry{i, static_cast<float>(1 / (1 + speed * speed))};
    if (i == 0 || apart(start, i) > kSameView) {
      start = i;
      entries.push_back(entry);
    } else if (entry.steadiness > entries.back().steadiness) {
      entries.back() = entry;
    }
  }
}

PhotoSet::Open* PhotoSet::findKept(uint32_t entry, Need need) {
  if (const auto kept = whole_.photos.find(entry); kept != whole_.photos.end())
    return &kept->second;
  const auto bare = bare_.photos.find(entry);
  return need == Need::kVisibility && bare != bare_.photos.end() ? &bare->second : nullptr;
}

void PhotoSet::keepIfItFits(Open& photo) {
  const uint32_t entry = photo.entry;
  if (findKept(entry, Need::kVisibility) != nullptr) return;
  if (photo.view.bytes() <= whole_.free_bytes) {
    const Open& kept = whole_.photos[entry] = {entry, photo.view.release()};
    whole_.free_bytes -= kept.view.bytes();
  } else if (PhotoView bare = photo.view.withoutColors(); bare.bytes() <= bare_.free_bytes) {
    bare_.free_bytes -= bare.bytes();
    bare_.photos[entry] = {entry, std::move(bare)};
  }
}

void PhotoSet::forEachBatch(const char* stage, std::span<const uint32_t> chosen,
                            const std::function<void(std::span<const Open* const>)>& take,
                            Need need) {
  for (size_t done = 0; done < chosen.size();) {
    observer_.progress(stage, done, chosen.size());
    const size_t count = std::min(batch_.size(), chosen.size() - done);
    std::vector<Open*> open(count);
    const auto read = [&](size_t i) {
      const uint32_t entry = batch_[i].entry = chosen[done + i];
      open[i] = findKept(entry, need);
      if (open[i] == nullptr && batch_[i].view.read(source_, entries[entry].number))
        open[i] = &batch_[i];
    };
    for (size_t i = 0; i < count && source_.isSequential(); ++i) read(i);
    parallelForWithOrderedErrors(count, [&](size_t i) {
      if (!source_.isSequential()) read(i);
      if (open[i] == &batch_[i]) open[i]->view.look(shrink_, rasterizer_);
      if (open[i] == nullptr) return;
      open[i]->view.correctPose(entries[open[i]->entry].correction);
      open[i]->view.distrust(entries[open[i]->entry].outvoted);
    });
    std::erase(open, nullptr);
    take(std::vector<const Open*>(open.begin(), open.end()));
    done += count;
    const bool is_first = photo_bytes_ == 0 && !open.empty();
    // Decoding keeps a copy of each image.
    if (is_first) photo_bytes_ = 2 * open[0]->view.bytes();
    for (Open* photo : open) keepIfItFits(*photo);
    // The first photo shows how many fit at a time.
    if (is_first) {
      batch_.resize(std::clamp<size_t>(memory_.freeBytes() / 8 / photo_bytes_, 1,
                                       std::max(2 * threadCount(), 8)));
    }
  }
  if (need == Need::kVisibility) bare_ = {};
}

}  // namespace tsdf
