#include <map>

#include "io/image/image_file.h"
#include "io/mesh/gltf.h"
#include "io/mesh/mesh_decoding.h"
#include "io/text/json.h"

namespace tsdf {
namespace {

constexpr size_t kMostNodes = 1 << 20;
constexpr size_t kMostPlacedItems = 1 << 28;
constexpr int kMostNesting = 64;

template <size_t kCount>
std::array<double, kCount> numbersOr(const Json& json, const char* key,
                                     std::array<double, kCount> usual) {
  return json.value(key, usual);
}

Pose parentFromNode(const Json& node) {
  if (node.contains("matrix")) {
    const auto m = node.at("matrix").get<std::array<double, 16>>();
    return {{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}, {m[12], m[13], m[14]}};
  }
  const auto [x, y, z, w] = numbersOr<4>(node, "rotation", {0, 0, 0, 1});
  const auto scale = numbersOr<3>(node, "scale", {1, 1, 1});
  const auto shift = numbersOr<3>(node, "translation", {});
  return {Quaternion{w, {x, y, z}}.rotation() *
              Mat3<double>{{scale[0], 0, 0}, {0, scale[1], 0}, {0, 0, scale[2]}},
          {shift[0], shift[1], shift[2]}};
}

/// A typed array in the file's buffer. One that the file leaves out has no items.
struct Accessor {
  const uint8_t* first = nullptr;
  size_t count = 0;
  size_t stride = 0;
  int type = 0;

  explicit operator bool() const { return count > 0; }

  /// Integers count from 0 to 1 if `as_share`.
  [[nodiscard]] double at(size_t item, size_t component, bool as_share = true) const {
    const auto read = [&](auto value, double most) {
      std::memcpy(&value, first + item * stride + component * sizeof value, sizeof value);
      return value / (as_share ? most : 1);
    };
    if (type == gltf::kUnsignedByte) return read(uint8_t{}, UINT8_MAX);
    if (type == gltf::kUnsignedShort) return read(uint16_t{}, UINT16_MAX);
    return type == gltf::kFloat ? read(float{}, 1) : read(uint32_t{}, 1);
  }
  [[nodiscard]] Double3 vectorAt(size_t item) const {
    return {at(item, 0), at(item, 1), at(item, 2)};
  }
};

Rgba colorOfLinear(Double3 light) {
  const auto level = [](double linear) {
    const auto& levels = gltf::linearLevels();
    return static_cast<uint32_t>(std::lower_bound(levels.begin(), levels.end() - 1, tamed(linear)) -
                                 levels.begin());
  };
  return makeRgba(level(light.x), level(light.y), level(light.z));
}

class GlbReader {
 public:
  GlbReader(const Json& json, std::span<const uint8_t> buffer, const std::string& where,
            MeshContent content)
      : json_(json), buffer_(buffer), where_(where), content_(content) {}

  StyledMesh read() && {
    for (const Json& name : json_.value("extensionsRequired", Json::array())) {
      const auto extension = name.get<std::string>();
      if (!extension.starts_with("KHR_materials"))
        fail("it needs the extension " + quotedText(extension));
    }
    for (const Json& node :
         item("scenes", json_.value("scene", Json(0))).value("nodes", Json::array()))
      addNode(item("nodes", node), {}, 0);
    if (!texture_.pages.empty())
      model_.style.texture = std::make_shared<Texture>(std::move(texture_));
    model_.style.directions.up = {0, 1, 0};
    if (const Json& asset = json_.at("asset");
        asset.value("generator", "") == "tsdf_fuse" && asset.contains("extras")) {
      const auto direction = [&](const char* key) {
        const auto [x, y, z] = numbersOr<3>(asset.at("extras"), key, {0, 1, 0});
        return Double3{x, y, z};
      };
      model_.style.directions = {direction("up"), direction("facing")};
      model_.style.voxel_size_m = asset.at("extras").value("voxel_size", 0.0);
    }
    return std::move(model_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(concat(where_, ": this GLB file cannot be read: ", cause,
                            ". Export it again with no compression, or as .ply."));
  }

  [[nodiscard]] size_t sizeOf(const Json& number) const {
    if (!number.is_number_integer() || number < 0 || number > UINT32_MAX)
      fail("a size or an index is no whole number");
    return number.get<size_t>();
  }

  [[nodiscard]] const Json& item(const char* list, const Json& index) const {
    return json_.at(list).at(sizeOf(index));
  }

  [[nodiscard]] std::span<const uint8_t> bytesOfView(const Json& view) const {
    if (item("buffers", view.at("buffer")).contains("uri")) fail("its data is in another file");
    const size_t offset = sizeOf(view.value("byteOffset", Json(0)));
    const size_t length = sizeOf(view.at("byteLength"));
    if (offset + length > buffer_.size()) fail("it is cut off");
    return buffer_.subspan(offset, length);
  }

  [[nodiscard]] Accessor accessorOf(const Json& index, size_t components,
                                    size_t least_count = 0) const {
    const Json& accessor = item("accessors", index);
    if (accessor.contains("sparse")) fail("it has a sparse accessor");
    const Json& view = item("bufferViews", accessor.at("bufferView"));
    const size_t type = sizeOf(accessor.at("componentType"));
    const std::map<size_t, size_t> sizes{{gltf::kUnsignedByte, 1},
                                         {gltf::kUnsignedShort, 2},
                                         {gltf::kUnsignedInt, 4},
                                         {gltf::kFloat, 4}};
    if (!sizes.contains(type)) fail("it has quantised numbers");
    const size_t item_bytes = sizes.at(type) * (accessor.at("type") == "VEC4" ? 4 : components);
    const size_t stride = sizeOf(view.value("byteStride", Json(item_bytes)));
    const size_t offset = sizeOf(accessor.value("byteOffset", Json(0)));
    const size_t count = sizeOf(accessor.at("count"));
    const std::span<const uint8_t> bytes = bytesOfView(view);
    if (count < std::max<size_t>(least_count, 1) || stride < item_bytes || stride > 252 ||
        offset + (count - 1) * stride + item_bytes > bytes.size())
      fail("an array does not fit its place");
    return {bytes.data() + offset, count, stride, static_cast<int>(type)};
  }

  void addNode(const Json& node, const Pose& world_from_parent, int depth) {
    if (depth > kMostNesting || ++nodes_ > kMostNodes)
      fail("its nodes form a cycle, or are too many");
    const Pose world_from_node = world_from_parent * parentFromNode(node);
    if (node.contains("mesh")) {
      for (const Json& primitive : item("meshes", node.at("mesh")).at("primitives"))
        addPrimitive(primitive, world_from_node);
    }
    for (const Json& child : node.value("children", Json::array()))
      addNode(item("nodes", child), world_from_node, depth + 1);
  }

  uint32_t pageOf(const Json& primitive) {
    const Json::json_pointer pointer("/pbrMetallicRoughness/baseColorTexture/index");
    if (content_ == MeshContent::kShape || !primitive.contains("material") ||
        !primitive.at("attributes").contains("TEXCOORD_0") ||
        !item("materials", primitive.at("material")).contains(pointer))
      return Patch::kNoPage;
    const Json& image =
        item("textures", item("materials", primitive.at("material")).at(pointer)).at("source");
    const auto [page, is_new] = pages_.emplace(sizeOf(image), texture_.pages.size());
    if (is_new) {
      decodeImageFile(bytesOfView(item("bufferViews", item("images", image).at("bufferView"))),
                      where_, ImageRole::kColor, texture_.pages.emplace_back());
    }
    return page->second;
  }

  void addVertices(const Json& attributes, const Pose& world_from_node) {
    const Accessor positions = accessorOf(attributes.at("POSITION"), 3);
    const auto optional = [&](const char* name) {
      return attributes.contains(name) ? accessorOf(attributes.at(name), 3, positions.count)
                                       : Accessor{};
    };
    const Accessor colors = optional("COLOR_0");
    const Accessor normals = optional("NORMAL");
    requireRoom(model_.mesh.vertices.size() + positions.count);
    for (size_t i = 0; i < positions.count; ++i) {
      Vertex& vertex =
          model_.mesh.vertices.emplace_back(vertexAt(world_from_node * positions.vectorAt(i)));
      if (colors) vertex.color = colorOfLinear(colors.vectorAt(i));
      const Double3 normal =
          normals ? normalized(world_from_node.rotation * normals.vectorAt(i)) : Double3{};
      vertex.normal = {tamed(normal.x), tamed(normal.y), tamed(normal.z)};
    }
  }

  /// One mesh may be placed many times, so a small file could ask for any amount of memory.
  void requireRoom(size_t items) const {
    if (items > std::min(kMostPlacedItems, 256 * buffer_.size()))
      fail("it places its meshes too many times");
  }

  void addPrimitive(const Json& primitive, const Pose& world_from_node) {
    enum Mode : uint8_t { kTriangles = 4, kStrip, kFan };
    const size_t first = model_.mesh.vertices.size();
    const Json& attributes = primitive.at("attributes");
    addVertices(attributes, world_from_node);
    const size_t vertices = model_.mesh.vertices.size() - first;
    const size_t mode = sizeOf(primitive.value("mode", Json(size_t{kTriangles})));
    if (mode < kTriangles) return;
    const Accessor indices =
        primitive.contains("indices") ? accessorOf(primitive.at("indices"), 1) : Accessor{};
    if (primitive.contains("material") && content_ != MeshContent::kShape)
      model_.style.is_object |=
          item("materials", primitive.at("material")).value("doubleSided", false);
    const uint32_t page = pageOf(primitive);
    const Accessor uvs =
        page != Patch::kNoPage ? accessorOf(attributes.at("TEXCOORD_0"), 2, vertices) : Accessor{};
    const size_t count = indices ? indices.count : vertices;
    requireRoom(model_.mesh.triangles.size() + count / 3);
    for (size_t last = 2; last < count; last += mode == kTriangles ? 3 : 1) {
      std::array corners{mode == kFan ? 0 : last - 2, last - 1, last};
      if ((mode == kStrip && last % 2 == 1) != (determinant(world_from_node.rotation) < 0))
        std::swap(corners[0], corners[1]);
      Triangle& triangle = model_.mesh.triangles.emplace_back();
      Patch patch{page, {}};
      for (int i = 0; i < 3; ++i) {
        const double index =
            indices ? indices.at(corners[i], 0, false) : static_cast<double>(corners[i]);
        if (!(index >= 0 && index < static_cast<double>(vertices)))
          fail("a face has a vertex that is missing");
        const auto vertex = static_cast<size_t>(index);
        triangle.vertices[i] = static_cast<uint32_t>(first + vertex);
        if (uvs) patch.corners[i] = {tamed(uvs.at(vertex, 0)), tamed(uvs.at(vertex, 1))};
      }
      if (content_ != MeshContent::kShape) texture_.patches.push_back(patch);
    }
  }

  const Json& json_;
  std::span<const uint8_t> buffer_;
  const std::string& where_;
  MeshContent content_;
  StyledMesh model_;
  Texture texture_;
  std::map<size_t, uint32_t> pages_;
  size_t nodes_ = 0;
};

}  // namespace

StyledMesh decodeGlb(std::span<const uint8_t> bytes, const std::string& where,
                     MeshContent content) {
  ByteReader in(bytes, where + ": it is cut off, or no GLB file of glTF 2. Export it again.");
  if (in.get<uint32_t>() != gltf::kMagic || in.get<uint32_t>() != 2) in.fail();
  in.take(sizeof(uint32_t));
  const auto chunk = [&](uint32_t type) {
    const auto length = in.get<uint32_t>();
    if (in.get<uint32_t>() != type) in.fail();
    return in.take(length);
  };
  const std::string_view text = textOf(chunk(gltf::kJsonChunk));
  const std::span<const uint8_t> buffer =
      in.left() > 0 ? chunk(gltf::kBinaryChunk) : std::span<const uint8_t>();
  StyledMesh model;
  parseJson(text, where,
            [&](const Json& json) { model = GlbReader(json, buffer, where, content).read(); });
  return model;
}

}  // namespace tsdf
