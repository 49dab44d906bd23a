#include "cuda/runtime.cuh"
#include "rules/backend/cuda.h"

namespace tsdf::cuda {
namespace {

// A warp takes 8x4 pixels, whose rays mostly cross the same blocks.
constexpr int kTileWidth = 8;
constexpr int kTileHeight = 8;

__global__ void castRays(const __grid_constant__ RayTracer tracer,
                         const __grid_constant__ RayCamera camera, bool anchors, RayPixel* pixels,
                         Float3* normals) {
  const auto column = static_cast<int>(blockIdx.x * kTileWidth + threadIdx.x);
  const auto row = static_cast<int>(blockIdx.y * kTileHeight + threadIdx.y);
  if (column >= camera.width || row >= camera.height || isAnchor(camera, column, row) != anchors)
    return;
  if (!anchors && blendsAnchors(camera, column, row, pixels)) return;
  const int pixel = row * camera.width + column;
  pixels[pixel] = tracer.trace(camera, pixel, normals);
}

/// Moves items that were sent one after another to their places, word by word.
template <typename Item>
struct Scatter {
  static constexpr size_t kWords = sizeof(Item) / sizeof(uint32_t);

  const Item* sent;
  const int32_t* places;
  Item* items;

  __device__ void operator()(size_t i) const {
    reinterpret_cast<uint32_t*>(items + places[i / kWords])[i % kWords] =
        reinterpret_cast<const uint32_t*>(sent)[i];
  }
};

/// Brings a copy up to date, given the items that were written. One that is too small is made anew.
template <typename Item>
void refresh(DeviceArray<Item>& copy, std::span<const Item> items, std::span<const int32_t> written,
             const Stream& stream) {
  if (items.size() > copy.size() || 2 * written.size() > items.size()) {
    if (items.size() > copy.size()) copy.reserve(items.size() + copy.size() / 2, stream);
    stream.copy(copy.data(), items.data(), items.size_bytes());
    return;
  }
  Array<Item> gathered(written.size());
  for (size_t i = 0; i < written.size(); ++i) gathered[i] = items[written[i]];
  const auto sent = DeviceArray<Item>::copyOf(gathered, stream);
  const auto places = DeviceArray<int32_t>::copyOf(written, stream);
  stream.forEach(written.size() * Scatter<Item>::kWords,
                 Scatter<Item>{sent.data(), places.data(), copy.data()});
}

class CudaRayCaster final : public RayCaster {
 public:
  explicit CudaRayCaster(const RayScene& scene) { update(scene, {}); }

  [[nodiscard]] BackendKind kind() const override { return BackendKind::kCuda; }

  std::span<const RayPixel> cast(const RayCamera& camera) override {
    stream_.activate();
    const size_t count = static_cast<size_t>(camera.width) * camera.height;
    if (count > pixels_.size()) {
      host_pixels_ = makePinned<RayPixel>(count);
      pixels_.reserve(count, stream_);
    }
    if (camera.gives_normals && count > normals_.size()) {
      host_normals_ = makePinned<Float3>(count);
      normals_.reserve(count, stream_);
    }
    const dim3 tiles(divideRoundingUp(camera.width, kTileWidth),
                     divideRoundingUp(camera.height, kTileHeight));
    for (const bool anchors : {true, false}) {
      if (anchors || camera.is_adaptive)
        stream_.launch(castRays, tiles, dim3(kTileWidth, kTileHeight), tracer_, camera, anchors,
                       pixels_.data(), normals_.data());
    }
    if (camera.gives_normals)
      stream_.copy(host_normals_.get(), normals_.data(), count * sizeof(Float3));
    stream_.copy(host_pixels_.get(), pixels_.data(), count * sizeof(RayPixel));
    stream_.wait();
    return {host_pixels_.get(), count};
  }

  [[nodiscard]] const Float3* normals() const override { return host_normals_.get(); }

  void update(const RayScene& scene, const SceneEdits& edits) override {
    stream_.activate();
    groups_ = DeviceArray<RayGroup>::copyOf(scene.groups, stream_);
    refresh<GroupTable>(tables_, scene.tables, edits.tables, stream_);
    refresh<SurfaceBlock>(blocks_, scene.blocks, edits.blocks, stream_);
    tracer_ = {groups_.data(), static_cast<int32_t>(groups_.size()), tables_.data(), blocks_.data(),
               scene.tracer().cells};
  }

 private:
  Stream stream_;
  DeviceArray<RayGroup> groups_;
  DeviceArray<GroupTable> tables_;
  DeviceArray<SurfaceBlock> blocks_;
  RayTracer tracer_{};
  DeviceArray<Float3> normals_;
  std::shared_ptr<Float3> host_normals_;
  DeviceArray<RayPixel> pixels_;
  std::shared_ptr<RayPixel> host_pixels_;
};

}  // namespace

std::unique_ptr<RayCaster> makeRayCaster(const RayScene& scene) {
  return std::make_unique<CudaRayCaster>(scene);
}

}  // namespace tsdf::cuda
