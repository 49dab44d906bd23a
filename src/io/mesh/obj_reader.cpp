#include <map>

#include "io/image/image_file.h"
#include "io/mesh/mesh_decoding.h"

namespace tsdf {
namespace {

/// A name may hold blanks, so it is all of the line after its keyword.
std::string restOf(const Words& words) {
  return words.size() < 2 ? std::string()
                          : std::string(&words[1].front(), &words.back().back() + 1);
}

class ObjReader {
 public:
  ObjReader(const Path& path, MeshContent content)
      : folder_(path.parent_path()),
        content_(content),
        text_(textOfMesh(readFile(path, kMaxMeshBytes), path)),
        lines_(text_, toText(path)) {}

  StyledMesh read() && {
    for (Words words; lines_.next(words, '#');) {
      if (words[0] == "v") addVertex(words);
      if (words[0] == "f") addFace(words);
      if (content_ == MeshContent::kShape) continue;
      if (words[0] == "vt")
        uvs_.push_back({tamed(numberOn(words, 1, lines_)), 1 - tamed(numberOn(words, 2, lines_))});
      if (words[0] == "mtllib") readMaterials(folder_ / pathOf(restOf(words)));
      if (words[0] == "usemtl") page_ = pages_.emplace(restOf(words), Patch::kNoPage).first->second;
    }
    if (!texture_.pages.empty())
      model_.style.texture = std::make_shared<Texture>(std::move(texture_));
    return std::move(model_);
  }

 private:
  void addVertex(const Words& words) {
    Vertex& vertex = model_.mesh.vertices.emplace_back(vertexAt(pointOn(words, 1, lines_)));
    if (words.size() != 7 || content_ == MeshContent::kShape) return;
    const auto [red, green, blue] = pointOn(words, 4, lines_);
    vertex.color = colorOf(Float3{tamed(red), tamed(green), tamed(blue)} * 255.0F);
  }

  /// Items count from 1, or back from the latest.
  [[nodiscard]] uint32_t indexOf(std::string_view word, size_t count) const {
    const double number = parseNumber(word.substr(0, word.find('/'))).value_or(0);
    const double index = number + (number < 0 ? static_cast<double>(count) : -1);
    if (!(index >= 0 && index < UINT32_MAX) || index != std::floor(index))
      lines_.fail(quotedText(word) + " is not the number of a vertex");
    return static_cast<uint32_t>(index);
  }

  [[nodiscard]] Uv uvOf(std::string_view corner) const {
    const uint32_t index = indexOf(corner.substr(corner.find('/') + 1), uvs_.size());
    if (index >= uvs_.size())
      lines_.fail(quotedText(corner) + " names a place on the texture that is not there");
    return uvs_[index];
  }

  void addFace(const Words& words) {
    if (words.size() < 4) lines_.fail("'f' is not followed by three vertices");
    const auto vertex = [&](size_t i) { return indexOf(words[i], model_.mesh.vertices.size()); };
    const bool is_textured = page_ != Patch::kNoPage &&
                             words[1].find('/') != std::string_view::npos &&
                             words[1].find("//") == std::string_view::npos;
    for (size_t i = 3; i < words.size(); ++i) {
      model_.mesh.triangles.push_back({{vertex(1), vertex(i - 1), vertex(i)}});
      if (content_ == MeshContent::kShape) continue;
      texture_.patches.push_back(
          is_textured ? Patch{page_, {uvOf(words[1]), uvOf(words[i - 1]), uvOf(words[i])}}
                      : Patch{Patch::kNoPage, {}});
    }
  }

  void readMaterials(const Path& file) {
    const std::string text = readText(file);
    WordReader lines(text, toText(file));
    std::string material;
    for (Words words; lines.next(words, '#');) {
      if (words[0] == "newmtl") material = restOf(words);
      if (words[0] != "map_Kd") continue;
      const bool has_options = restOf(words).starts_with('-');
      pages_[material] = static_cast<uint32_t>(texture_.pages.size());
      readColorImage(
          file.parent_path() / pathOf(has_options ? std::string(words.back()) : restOf(words)),
          texture_.pages.emplace_back());
    }
  }

  Path folder_;
  MeshContent content_;
  std::string text_;
  WordReader lines_;
  StyledMesh model_;
  Texture texture_;
  std::vector<Uv> uvs_;
  std::map<std::string, uint32_t> pages_;
  uint32_t page_ = Patch::kNoPage;
};

}  // namespace

StyledMesh readObj(const Path& path, MeshContent content) {
  return ObjReader(path, content).read();
}

}  // namespace tsdf
