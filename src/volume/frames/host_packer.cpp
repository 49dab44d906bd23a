#include "volume/frames/host_packer.h"

#include <cstring>

#include "base/parallel.h"

namespace tsdf {
namespace {

constexpr size_t kTaskRows = 64;

class HostPacker final : public Packer {
 public:
  std::shared_ptr<void> allocate(size_t bytes) override {
    return {::operator new(bytes), [](void* memory) { ::operator delete(memory); }};
  }

  void packRows(const void* from, size_t stride_bytes, size_t row_bytes, size_t rows,
                void* to) override {
    parallelFor(rows, kTaskRows, [&](size_t row) {
      std::memcpy(static_cast<std::byte*>(to) + row * row_bytes,
                  static_cast<const std::byte*>(from) + row * stride_bytes, row_bytes);
    });
  }

  void packColors(const ColorSource& from, size_t width, size_t height, Rgba* to) override {
    parallelFor(height, kTaskRows, [&](size_t row) {
      // A local copy lets the compiler see that no write below changes the source.
      const ColorSource source = from;
      Rgba* packed = to + row * width;
      for (size_t column = 0; column < width; ++column) packed[column] = source.at(column, row);
    });
  }

  void keepTrusted(const DepthView& from, bool drop_edges, void* to) override {
    parallelFor(from.height, kTaskRows, [&](size_t row) {
      const DepthView view = from;
      for (int column = 0; column < view.width; ++column)
        copyIfTrusted(view, drop_edges, column, static_cast<int>(row), to);
    });
  }

  void packPoints(const PointSource& from,
                  const std::function<PackedPoints(size_t)>& allocate_for) override {
    size_t kept = 0;
    for (size_t i = 0; i < from.count; ++i) kept += from.keeps(i) ? 1 : 0;
    const PackedPoints to = allocate_for(kept);
    for (size_t i = 0, place = 0; i < from.count && place < kept; ++i) {
      if (from.keeps(i)) from.copy(i, to, place++);
    }
  }
};

}  // namespace

Packer& hostPacker() {
  static HostPacker packer;
  return packer;
}

}  // namespace tsdf
