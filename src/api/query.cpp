#include "api/volume_state.h"
#include "base/parallel.h"
#include "frames/array_checks.h"

namespace tsdf {
namespace {

struct HostBlocks {
  const Backend& backend;

  [[nodiscard]] const Voxel* voxelsOf(PackedKey key) const { return backend.hostVoxels(key); }
};

SampleGrid gridOf(const SparseVolume& volume) {
  const VolumeSettings& settings = volume.header().settings;
  return SampleGrid::of(settings.voxel_size_m, settings.truncation_m,
                        volume.anchor().value_or(BlockKey{}));
}

void requireArrays(const SampleBatch& batch, const Memory& memory, DeviceAccess* gpu) {
  checkedArray(batch.points_m, {batch.count, batch.pointBytes(), batch.pointBytes() / 3}, memory,
               gpu, "points_m");
  checkedArray(batch.samples, {batch.count, sizeof(Sample), alignof(Sample)}, memory, gpu,
               "samples");
}

void sampleVolume(VolumeState& state, const SampleBatch& batch, const Memory& memory) {
  if (DeviceAccess* gpu = state.gpu()) {
    state.read([&](const SparseVolume& volume) {
      requireArrays(batch, memory, gpu);
      if (memory.on_device) gpu->waitFor(memory.stream);
      volume.backend().finish();
      gpu->sample(gridOf(volume), batch, memory.on_device);
    });
    return;
  }
  requireArrays(batch, memory, nullptr);
  state.peek([&](const SparseVolume& volume) {
    const SampleGrid grid = gridOf(volume);
    const HostBlocks blocks{volume.backend()};
    parallelFor(batch.count, 2048,
                [&](size_t i) { batch.samples[i] = sampleField(grid, blocks, batch.pointAt(i)); });
  });
}

}  // namespace

std::vector<Sample> Volume::query(const std::vector<std::array<double, 3>>& points_m) const {
  static_assert(sizeof points_m[0] == 3 * sizeof(double));
  std::vector<Sample> samples(points_m.size());
  sampleVolume(VolumeState::of(*this), {points_m.data(), true, samples.size(), samples.data()}, {});
  return samples;
}

void Volume::query(const double* points_m, size_t count, Sample* samples, Memory memory) const {
  sampleVolume(VolumeState::of(*this), {points_m, true, count, samples}, memory);
}

void Volume::query(const float* points_m, size_t count, Sample* samples, Memory memory) const {
  sampleVolume(VolumeState::of(*this), {points_m, false, count, samples}, memory);
}

DeviceView Volume::deviceView() const {
  VolumeState& state = VolumeState::of(*this);
  if (state.gpu() == nullptr) {
    throw InputError(
        "the volume is on the CPU, where no kernel can read it. Make it with the CUDA back end.");
  }
  DeviceView view;
  state.read([&](const SparseVolume& volume) {
    volume.backend().finish();
    view = state.gpu()->view(gridOf(volume));
  });
  return view;
}

}  // namespace tsdf
