#pragma once

// Between Python's objects and the library's.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <span>

#include "gil.h"
#include "tsdf/volume.h"

namespace tsdf::python {

namespace nb = nanobind;

template <nb::ssize_t... kShape>
using Doubles = nb::ndarray<const double, nb::shape<kShape...>, nb::c_contig, nb::device::cpu>;

// A file's name need not be UTF-8. So it comes as bytes, and is escaped in messages.

inline std::string textOf(nb::handle bytes) {
  const auto cast = nb::cast<nb::bytes>(bytes);
  return {cast.c_str(), cast.size()};
}

inline std::filesystem::path pathFrom(nb::handle bytes) {
  const std::string text = textOf(bytes);
  return {std::u8string(text.begin(), text.end())};
}

inline nb::object messageOf(const std::string& text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace");
}

/// An array on the host or on a GPU, which this keeps alive.
struct Tensor {
  nb::ndarray<nb::ro> array;

  [[nodiscard]] int64_t strideBytes(size_t axis) const {
    return array.stride(axis) * static_cast<int64_t>(array.itemsize());
  }

  /// The stride, or 0 (no gaps) for an axis of length 1, whose own stride may be anything.
  [[nodiscard]] size_t rowBytes(size_t axis) const {
    return array.shape(axis) > 1 ? static_cast<size_t>(strideBytes(axis)) : 0;
  }

  template <typename T>
  [[nodiscard]] const T* data(size_t frame = 0) const {
    return reinterpret_cast<const T*>(static_cast<const std::byte*>(array.data()) +
                                      static_cast<int64_t>(frame) * strideBytes(0));
  }

  [[nodiscard]] ColorFormat colorFormat() const {
    return array.shape(array.ndim() - 1) == 4 ? ColorFormat::kRgba : ColorFormat::kRgb;
  }

  /// The package has had the producer order its work before CUDA's legacy default stream.
  [[nodiscard]] Memory memory() const {
    return array.device_type() == nb::device::cpu::value ? Memory{} : Memory::device();
  }

  [[nodiscard]] std::string typeName() const {
    static constexpr const char* kKinds[] = {"int",    "uint",    "float", "handle",
                                             "bfloat", "complex", "bool"};
    const nb::dlpack::dtype type = array.dtype();
    if (type.code >= std::size(kKinds) || type.lanes != 1) return "of an unknown type";
    return kKinds[type.code] + std::to_string(type.bits);
  }
};

inline Transform transformOf(const double* rows) {
  Transform transform;
  std::memcpy(transform.rows, rows, sizeof(transform.rows));
  return transform;
}

inline std::vector<double> numbersOf(const Transform& transform) {
  std::vector<double> rows(16);
  std::memcpy(rows.data(), transform.rows, sizeof transform.rows);
  return rows;
}

/// A box is its least corner and then its greatest, or no numbers at all.
inline std::optional<Region> regionOf(const std::vector<double>& box_m) {
  if (box_m.empty()) return std::nullopt;
  return Region{{box_m[0], box_m[1], box_m[2]}, {box_m[3], box_m[4], box_m[5]}};
}

inline std::vector<double> numbersOf(const std::optional<Region>& box) {
  if (!box) return {};
  const auto& [low, high] = *box;
  return {low[0], low[1], low[2], high[0], high[1], high[2]};
}

inline Intrinsics intrinsicsOf(const double* n) { return {n[0], n[1], n[2], n[3]}; }

/// A flat NumPy array of `Scalar` that takes over the vector's memory.
template <typename Scalar, typename Item>
nb::object arrayOf(std::vector<Item>& items) {
  static_assert(sizeof(Item) % sizeof(Scalar) == 0);
  items.reserve(1);  // Even an empty array needs an address.
  auto* owned = new std::vector<Item>(std::move(items));
  const nb::capsule owner(owned,
                          [](void* all) noexcept { delete static_cast<std::vector<Item>*>(all); });
  const size_t count = std::span(*owned).size_bytes() / sizeof(Scalar);
  return nb::ndarray<nb::numpy, Scalar>(reinterpret_cast<Scalar*>(owned->data()), {count}, owner)
      .cast();
}

}  // namespace tsdf::python
