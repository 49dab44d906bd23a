#pragma once

// What the writers of the mesh formats share.

#include <cstring>

#include "base/file.h"
#include "base/parallel.h"
#include "surface/styled_mesh.h"

namespace tsdf {

struct MeshEncoding : MeshStyle {
  Path path;
  bool in_doubles;
  /// The name that a textured OBJ file knows its materials by.
  Path material_library{};
};

void writeObj(OutputFile& file, const Mesh& mesh, const MeshEncoding& encoding);
void writeGlb(OutputFile& file, const Mesh& mesh, const MeshEncoding& encoding);

/// The bytes of a GLB file.
std::string encodeGlb(const Mesh& mesh, const MeshEncoding& encoding);
/// The point that a GLB file's positions are relative to.
Double3 glbOriginM(const Mesh& mesh, const MeshEncoding& encoding);

template <typename... Plain>
char* put(char* out, const Plain&... values) {
  ((std::memcpy(out, &values, sizeof values), out += sizeof values), ...);
  return out;
}

/// Encodes on all threads while it writes, in pieces that stay in the cache. `encode(out, item)`
/// returns the end of what it wrote, at most `most_bytes` on.
template <typename Item, typename Encode>
void writeItems(OutputFile& file, const Array<Item>& items, size_t most_bytes, Encode encode) {
  constexpr size_t kPieces = 4;
  const size_t piece_items = (size_t{256} << 10) / most_bytes;
  struct Piece {
    Array<char> bytes;
    size_t used = 0;
  };
  std::vector<Piece> filling(kPieces);
  std::vector<Piece> filled(kPieces);
  const size_t round_items = kPieces * piece_items;
  for (size_t first = 0; first < items.size() + round_items; first += round_items) {
    const auto write = [&] {
      for (const Piece& piece : filled) file.write(piece.bytes.data(), piece.used);
    };
    runTogether(write, [&] {
      parallelFor(kPieces, [&](size_t number) {
        Piece& piece = filling[number];
        piece.bytes.resize(piece_items * most_bytes);
        char* out = piece.bytes.data();
        const size_t end = std::min(items.size(), first + (number + 1) * piece_items);
        for (size_t i = first + number * piece_items; i < end; ++i) out = encode(out, items[i]);
        piece.used = out - piece.bytes.data();
      });
    });
    filled.swap(filling);
  }
}

}  // namespace tsdf
