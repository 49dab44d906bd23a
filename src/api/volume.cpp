#include "tsdf/volume.h"

#include "api/volume_state.h"
#include "sensor/frame_packer.h"
#include "volume/map/admission.h"

namespace tsdf {
namespace {

template <typename Input>
void fuseFrames(Volume& volume, std::span<const Input> inputs, Pass pass) {
  VolumeState::of(volume).change([&](Map& map) {
    map.requireWhole();
    FramePacker packer(map.gpu());
    if (map.header().settings.free_space) packer.keepFarPoints();
    try {
      map.integrate(packer.pack(inputs), pass);
    } catch (const FrameTooLarge& error) {
      // With no budget, a frame of that size has the wrong units.
      if (map.memory().hasLimit()) throw;
      throw InputError(error.message());
    }
    // A GPU that is out of memory must say so in this call, and not in a later one.
    map.finish();
  });
}

void sampleVolume(const Volume& volume, const SampleBatch& batch, const Memory& memory) {
  bool is_done = false;
  VolumeState::of(volume).peek([&](Map& map) {
    is_done = map.gpu() == nullptr && map.isResident();
    if (is_done) map.query(batch, memory);
  });
  if (!is_done) VolumeState::of(volume).read([&](Map& map) { map.query(batch, memory); });
}

}  // namespace

Grid gridOf(const DenseGrid& dense) {
  return {arrayOf(dense.size),
          arrayOf(dense.origin_m),
          {dense.distances_m.begin(), dense.distances_m.end()},
          {dense.weights.begin(), dense.weights.end()}};
}

void addVolume(Volume& total, const Volume& other, const Observer& observer) {
  VolumeState::withBoth(total, &VolumeState::change, other, [&](Map& map, Map& part) {
    if (&map == &part) throw InputError("a volume cannot be added to itself. Add a copy of it.");
    map.add(part.header(), fieldOf(part).blocks, observer.warn);
  });
}

Volume::Volume(const VolumeSettings& settings, BackendKind backend)
    : Volume(settings, backend, {}) {}

Volume::Volume(const VolumeSettings& settings, BackendKind backend, const VolumeBudget& budget) {
  runForCaller([&] {
    *this = VolumeState::wrap(std::make_unique<Map>(settings, mapOptionsOf(backend, budget)));
  });
}

Volume Volume::load(const Path& path, BackendKind backend) { return load(path, backend, {}); }

Volume Volume::load(const Path& path, BackendKind backend, const VolumeBudget& budget) {
  std::unique_ptr<VolumeState> state;
  runForCaller([&] {
    state = std::make_unique<VolumeState>(
        std::make_unique<Map>(VolumeFile(path), mapOptionsOf(backend, budget)));
  });
  return Volume(std::move(state));
}

Volume::Volume(Volume&& other) noexcept = default;
Volume& Volume::operator=(Volume&& other) noexcept = default;
Volume::~Volume() = default;

void Volume::integrate(const DepthImage& image) {
  fuseFrames(*this, std::span(&image, 1), Pass::kAdd);
}

void Volume::integrate(const PointCloud& cloud) {
  fuseFrames(*this, std::span(&cloud, 1), Pass::kAdd);
}

void Volume::integrate(const std::vector<DepthImage>& images) {
  fuseFrames(*this, std::span(images), Pass::kAdd);
}

void Volume::integrate(const std::vector<PointCloud>& clouds) {
  fuseFrames(*this, std::span(clouds), Pass::kAdd);
}

void Volume::remove(const DepthImage& image) {
  fuseFrames(*this, std::span(&image, 1), Pass::kRemove);
}

void Volume::remove(const PointCloud& cloud) {
  fuseFrames(*this, std::span(&cloud, 1), Pass::kRemove);
}

void Volume::remove(const std::vector<DepthImage>& images) {
  fuseFrames(*this, std::span(images), Pass::kRemove);
}

void Volume::remove(const std::vector<PointCloud>& clouds) {
  fuseFrames(*this, std::span(clouds), Pass::kRemove);
}

void Volume::add(const Volume& other) { addVolume(*this, other, {}); }

void Volume::subtract(const Volume& other) {
  VolumeState::withBoth(*this, &VolumeState::change, other, [](Map& map, Map& part) {
    &map == &part ? map.clear() : map.subtract(part.header(), fieldOf(part).blocks);
  });
}

void Volume::clear() { VolumeState::of(*this).change(&Map::clear); }

std::vector<Sample> Volume::query(const std::vector<std::array<double, 3>>& points_m) const {
  static_assert(sizeof points_m[0] == 3 * sizeof(double));
  std::vector<Sample> samples(points_m.size());
  sampleVolume(*this, {{points_m.data(), true, samples.size()}, samples.data()}, {});
  return samples;
}

void Volume::query(const double* points_m, size_t count, Sample* samples, Memory memory) const {
  sampleVolume(*this, {{points_m, true, count}, samples}, memory);
}

void Volume::query(const float* points_m, size_t count, Sample* samples, Memory memory) const {
  sampleVolume(*this, {{points_m, false, count}, samples}, memory);
}

DeviceView Volume::deviceView() const {
  return answer<&VolumeState::read>(*this, std::mem_fn(&Map::deviceView));
}

Grid Volume::grid(const std::optional<Region>& bounds, double max_voxels) const {
  return answer<&VolumeState::read>(*this, [&](Map& map) {
    return gridOf(denseGridOf(fieldOf(map), boundsOf(bounds), max_voxels, {}, "the grid"));
  });
}

void Volume::save(const Path& path) const {
  VolumeState::of(*this).read([&](Map& map) {
    checkOutput(volumeOutput(path));
    map.save(path);
  });
}

std::string Volume::digest() const {
  return answer<&VolumeState::read>(*this, [](Map& map) { return map.summary().digest; }).text();
}

std::string Volume::colorDigest() const {
  return answer<&VolumeState::read>(*this, [](Map& map) { return map.summary().color_digest; })
      .text();
}

uint64_t Volume::frameCount() const {
  return answer<&VolumeState::peek>(*this, [](Map& map) { return map.header().frameCount(); });
}

std::optional<Region> Volume::bounds() const {
  const Bounds box =
      answer<&VolumeState::read>(*this, [](Map& map) { return map.summary().bounds; });
  return box.empty() ? std::nullopt : std::optional(Region{arrayOf(box.min_m), arrayOf(box.max_m)});
}

uint64_t Volume::bytes() const {
  const VolumeSummary summary =
      answer<&VolumeState::read>(*this, [](Map& map) { return map.summary(); });
  return (summary.blocks - summary.colored_blocks) * blockBytes(false) +
         summary.colored_blocks * blockBytes(true);
}

uint64_t Volume::spilledBytes() const {
  return answer<&VolumeState::peek>(*this, [](Map& map) { return map.runs().bytes(); });
}

VolumeSettings Volume::settings() const {
  return answer<&VolumeState::peek>(*this, [](Map& map) { return map.header().settings; });
}

BackendKind Volume::backend() const { return VolumeState::of(*this).backendKind(); }

}  // namespace tsdf
