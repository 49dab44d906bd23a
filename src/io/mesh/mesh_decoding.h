#pragma once

// What the readers of the mesh formats share.

#include "base/binary.h"
#include "base/file.h"
#include "io/mesh/mesh_reader.h"
#include "io/text/word_reader.h"

namespace tsdf {

constexpr uint64_t kMaxMeshBytes = uint64_t{64} << 30;

StyledMesh readObj(const Path& path, MeshContent content);
/// Reads triangles in the file's own buffer, with up to 2^20 placed nodes and 2^28 placed vertices.
StyledMesh decodeGlb(std::span<const uint8_t> bytes, const std::string& where, MeshContent content);

inline Vertex vertexAt(Double3 position_m) { return {position_m, {}, kUncoloredSurface}; }

/// No editor saves a file that is too large to decode, so such a file is a program's plain text.
inline std::string textOfMesh(const Bytes& bytes, const Path& path) {
  return bytes.size() > kMaxTextBytes ? std::string(textOf(bytes))
                                      : normalizeText(textOf(bytes), toText(path));
}

/// The number in a line's word of that index.
inline double numberOn(const Words& words, size_t index, const WordReader& lines) {
  const std::string_view word = index < words.size() ? words[index] : "";
  if (const std::optional<double> value = parseNumber(word)) return *value;
  lines.fail(quotedText(word) + " is not a coordinate");
}

inline Double3 pointOn(const Words& words, size_t first, const WordReader& lines) {
  return {numberOn(words, first, lines), numberOn(words, first + 1, lines),
          numberOn(words, first + 2, lines)};
}

/// A file's number as a float. What is no number, or a wild one, becomes 0.
inline float tamed(double number) {
  return std::fabs(number) < 1e6 ? static_cast<float>(number) : 0;
}

}  // namespace tsdf
