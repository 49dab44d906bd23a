#include "backend/cuda.h"
#include "cuda/runtime.cuh"

namespace tsdf::cuda {
namespace {

// A warp takes 8x4 pixels, whose rays mostly cross the same blocks.
constexpr int kTileWidth = 8;
constexpr int kTileHeight = 8;

__global__ void castRays(const __grid_constant__ RayTracer tracer,
                         const __grid_constant__ RayCamera camera, RayPixel* pixels) {
  const auto column = static_cast<int>(blockIdx.x * kTileWidth + threadIdx.x);
  const auto row = static_cast<int>(blockIdx.y * kTileHeight + threadIdx.y);
  if (column >= camera.width || row >= camera.height) return;
  const int pixel = row * camera.width + column;
  pixels[pixel] = tracer.trace(camera, pixel);
}

template <typename Vector>
DeviceArray<typename Vector::value_type> upload(const Vector& values, const Stream& stream) {
  if (values.empty()) return {};
  DeviceArray<typename Vector::value_type> array(values.size(), stream);
  stream.copy(array.data(), values.data(), values.size() * sizeof values[0]);
  return array;
}

class CudaRayCaster final : public RayCaster {
 public:
  explicit CudaRayCaster(const RayScene& scene)
      : group_keys_(upload(scene.group_keys, stream_)),
        group_blocks_(upload(scene.group_blocks, stream_)),
        blocks_(upload(scene.blocks, stream_)),
        size_(scene.size) {
    stream_.wait();
  }

  [[nodiscard]] BackendKind kind() const override { return BackendKind::kCuda; }

  std::span<const RayPixel> cast(const RayCamera& camera) override {
    stream_.activate();
    const size_t count = static_cast<size_t>(camera.width) * camera.height;
    if (count > pixels_.size()) {
      host_pixels_ = makePinned<RayPixel>(count);
      pixels_.reserve(count, stream_);
    }
    const RayTracer tracer{group_keys_.data(), static_cast<int32_t>(group_keys_.size()),
                           group_blocks_.data(), blocks_.data(), size_};
    const dim3 tiles(divideRoundingUp(camera.width, kTileWidth),
                     divideRoundingUp(camera.height, kTileHeight));
    stream_.launch(castRays, tiles, dim3(kTileWidth, kTileHeight), tracer, camera, pixels_.data());
    stream_.copy(host_pixels_.get(), pixels_.data(), count * sizeof(RayPixel));
    stream_.wait();
    return {host_pixels_.get(), count};
  }

 private:
  Stream stream_;
  DeviceArray<Int3> group_keys_;
  DeviceArray<int32_t> group_blocks_;
  DeviceArray<SurfaceBlock> blocks_;
  Int3 size_;
  DeviceArray<RayPixel> pixels_;
  std::shared_ptr<RayPixel> host_pixels_;
};

}  // namespace

std::unique_ptr<RayCaster> makeRayCaster(const RayScene& scene) {
  return std::make_unique<CudaRayCaster>(scene);
}

}  // namespace tsdf::cuda
