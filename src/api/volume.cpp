#include "tsdf/volume.h"

#include "api/adopt.h"
#include "api/volume_state.h"
#include "frames/frame_packer.h"
#include "frames/settings.h"
#include "map/backend_factory.h"
#include "store/volume_container.h"
#include "store/volume_file.h"

namespace tsdf {
namespace {

std::unique_ptr<SparseVolume> newVolume(const VolumeSettings& settings, BackendKind backend) {
  // Bad settings are refused before a GPU is started for them.
  const VolumeSettings checked = validated(settings);
  return std::make_unique<SparseVolume>(checked, makeBackend(backend));
}

bool isEmpty(const SparseVolume& volume) {
  return volume.header().ledger.empty() && volume.blocks()->next().blocks.empty();
}

template <typename Input>
void fuseFrames(Volume& volume, std::span<const Input> inputs, Pass pass) {
  VolumeState& state = VolumeState::of(volume);
  state.change([&](SparseVolume& content) {
    FramePacker packer(content, pass);
    const auto frames = packer.pack(inputs);
    state.runToTheEnd([&] {
      content.integrate(frames, pass);
      // So that a GPU that is out of memory says so in this call, and not in a later one.
      content.backend().finish();
      // So that the next frame may lie anywhere.
      if (pass == Pass::kRemove && !frames.empty() && isEmpty(content)) content.clear();
    });
  });
}

VolumeSummary summaryOf(const Volume& volume) {
  VolumeSummary summary;
  VolumeState::of(volume).read([&](const SparseVolume& content) {
    summary = summarize(*content.blocks(), content.header().settings);
  });
  return summary;
}

}  // namespace

Volume adoptVolume(std::unique_ptr<SparseVolume> volume) {
  return VolumeState::wrap(std::move(volume));
}

Volume::Volume(const VolumeSettings& settings, BackendKind backend) {
  runForCaller([&] { state_ = std::make_unique<VolumeState>(newVolume(settings, backend)); });
}

Volume Volume::load(const Path& path, BackendKind backend) {
  std::unique_ptr<SparseVolume> volume;
  runForCaller([&] {
    const VolumeFile file(path);
    volume = newVolume(file.header().settings, backend);
    volume->add(file.header(), *file.blocks());
  });
  return VolumeState::wrap(std::move(volume));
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

void Volume::clear() { VolumeState::of(*this).clear(); }

void Volume::save(const Path& path) const {
  VolumeState::of(*this).read([&](const SparseVolume& content) {
    requireVolumePath(path);
    writeVolume(path, content.header(), *content.blocks());
  });
}

std::string Volume::digest() const { return summaryOf(*this).digest.text(); }

std::string Volume::colorDigest() const { return summaryOf(*this).color_digest.text(); }

uint64_t Volume::frameCount() const {
  uint64_t count = 0;
  VolumeState::of(*this).peek(
      [&](const SparseVolume& content) { count = content.header().frameCount(); });
  return count;
}

VolumeSettings Volume::settings() const {
  VolumeSettings settings;
  VolumeState::of(*this).peek(
      [&](const SparseVolume& content) { settings = content.header().settings; });
  return settings;
}

BackendKind Volume::backend() const {
  return VolumeState::of(*this).gpu() != nullptr ? BackendKind::kCuda : BackendKind::kCpu;
}

}  // namespace tsdf
