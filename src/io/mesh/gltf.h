#pragma once

// The numbers of glTF 2.0 that both its reader and its writer need.

#include <array>
#include <cmath>
#include <cstdint>

namespace tsdf::gltf {

constexpr uint32_t kMagic = 0x46546C67;
constexpr uint32_t kJsonChunk = 0x4E4F534A;
constexpr uint32_t kBinaryChunk = 0x004E4942;

constexpr int kUnsignedByte = 5121;
constexpr int kUnsignedShort = 5123;
constexpr int kUnsignedInt = 5125;
constexpr int kFloat = 5126;

/// The linear light of each sRGB level. glTF's vertex colours are linear, and a camera's are sRGB.
inline const std::array<float, 256>& linearLevels() {
  static const std::array<float, 256> levels = [] {
    std::array<float, 256> linear{};
    for (size_t level = 0; level < linear.size(); ++level) {
      const double value = static_cast<double>(level) / 255;
      linear[level] = static_cast<float>(value <= 0.04045 ? value / 12.92
                                                          : std::pow((value + 0.055) / 1.055, 2.4));
    }
    return linear;
  }();
  return levels;
}

}  // namespace tsdf::gltf
