#include "tsdf/volume.h"

#include "api/volume_state.h"
#include "frames/frame_packer.h"
#include "map/admission.h"

namespace tsdf {
namespace {

template <typename Input>
void fuseFrames(Volume& volume, std::span<const Input> inputs, Pass pass) {
  VolumeState::of(volume).change([&](Map& map) {
    map.requireWhole();
    FramePacker packer(map.gpu());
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

/// Returns what `ask` does, when it is run by that method of VolumeState.
template <auto kRun, typename Ask>
auto answer(const Volume& volume, const Ask& ask) {
  std::invoke_result_t<Ask, Map&> result{};
  (VolumeState::of(volume).*kRun)([&](Map& map) { result = ask(map); });
  return result;
}

}  // namespace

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

void Volume::clear() { VolumeState::of(*this).change(&Map::clear); }

std::vector<Sample> Volume::query(const std::vector<std::array<double, 3>>& points_m) const {
  static_assert(sizeof points_m[0] == 3 * sizeof(double));
  std::vector<Sample> samples(points_m.size());
  sampleVolume(*this, {points_m.data(), true, samples.size(), samples.data()}, {});
  return samples;
}

void Volume::query(const double* points_m, size_t count, Sample* samples, Memory memory) const {
  sampleVolume(*this, {points_m, true, count, samples}, memory);
}

void Volume::query(const float* points_m, size_t count, Sample* samples, Memory memory) const {
  sampleVolume(*this, {points_m, false, count, samples}, memory);
}

DeviceView Volume::deviceView() const {
  return answer<&VolumeState::read>(*this, std::mem_fn(&Map::deviceView));
}

void Volume::save(const Path& path) const {
  VolumeState::of(*this).read([&](Map& map) {
    requireVolumePath(path);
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

uint64_t Volume::spilledBytes() const {
  return answer<&VolumeState::peek>(*this, [](Map& map) { return map.runs().bytes(); });
}

VolumeSettings Volume::settings() const {
  return answer<&VolumeState::peek>(*this, [](Map& map) { return map.header().settings; });
}

BackendKind Volume::backend() const { return VolumeState::of(*this).backendKind(); }

}  // namespace tsdf
