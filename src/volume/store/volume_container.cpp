#include "volume/store/volume_container.h"

#include <zstd.h>

#include "base/binary.h"
#include "base/hash.h"

namespace tsdf {
namespace {

/// Like PNG's, the signature shows a transfer that changed line ends or dropped the eighth bit.
constexpr std::string_view kSignature = "\x89TSDF\r\n\x1a";
constexpr uint64_t kPreambleBytes = kSignature.size() + sizeof(uint32_t);
constexpr uint64_t kTrailerBytes = 16;
constexpr uint64_t kMaxPlainBytes = 64 << 20;
constexpr uint64_t kMaxDirectoryBytes = 1 << 30;
constexpr int kCompressionLevel = 1;

uint64_t checksumOf(std::span<const uint8_t> bytes) {
  return hashBytes(bytes.data(), bytes.size()).low;
}

std::string serialize(const VolumeDirectory& directory) {
  ByteWriter out;
  out.put(kFormatVersion, directory.units);
  out.put(static_cast<uint32_t>(directory.settings.size()));
  for (const auto& [key, value] : directory.settings) {
    out.putText(key);
    out.putText(value);
  }
  out.put(static_cast<uint32_t>(directory.layers.size()));
  for (const LayerInfo& layer : directory.layers) {
    out.putText(layer.name);
    out.putText(layer.type);
    out.put(layer.flags);
  }
  out.putList(directory.chunks);
  return std::move(out.bytes());
}

VolumeDirectory parseDirectory(ByteReader in, uint32_t version) {
  // No checksum covers the version at the file's start, so the directory must bear it out.
  if (in.get<uint32_t>() != (version < 4 ? 1 : version)) in.fail();
  VolumeDirectory directory;
  directory.units = in.get<std::array<uint32_t, 4>>();
  if (version < 4) {
    for (const char* key : {"voxel", "truncation"})
      directory.settings[key] = exactText(in.get<double>());
  }
  for (auto left = in.get<uint32_t>(); left > 0; --left) {
    const std::string key = in.getText();
    directory.settings[key] = in.getText();
  }
  if (version < 4 && (directory.settings.contains("region") != (version > 1) ||
                      directory.settings.contains("free-space") != (version > 2)))
    in.fail();
  for (auto left = in.get<uint32_t>(); left > 0; --left) {
    directory.layers.push_back({in.getText(), in.getText(), in.get<uint32_t>()});
  }
  directory.chunks = in.getList<ChunkInfo>();
  return directory;
}

/// Returns the format's version.
uint32_t readPreamble(InputFile& file) {
  const Bytes start = file.read(0, std::min<uint64_t>(file.size(), 200));
  if (!textOf(start).starts_with(kSignature)) {
    const std::string bad_download = describeBadDownload(start);
    throw InputError(concat(
        file.path(), ": ",
        bad_download.empty() ? "this is not a volume file. Name a .tsdf file that a fusion saved."
                             : bad_download));
  }
  const Bytes bytes = file.read(kSignature.size(), sizeof(uint32_t));
  const auto version = ByteReader(bytes, {}).get<uint32_t>();
  if (version < 1 || version > kFormatVersion) {
    throw InputError(concat(file.path(), ": the file's format is version ", version,
                            ", and this release reads versions 1 to ", kFormatVersion,
                            ". Use a newer tsdf_fuse, or if there is none, an undamaged copy."));
  }
  return version;
}

}  // namespace

PackedChunk packChunk(uint32_t layer, uint64_t group, size_t items, std::string_view plain) {
  Bytes bytes(ZSTD_compressBound(plain.size()));
  thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                                ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  const size_t size = ZSTD_compressCCtx(context.get(), bytes.data(), bytes.size(), plain.data(),
                                        plain.size(), kCompressionLevel);
  // With a buffer of ZSTD_compressBound(), only a lack of memory makes compression fail.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  bytes.resize(size);
  const ChunkInfo info{
      layer, static_cast<uint32_t>(items), group, 0, size, plain.size(), checksumOf(bytes)};
  return {info, std::move(bytes)};
}

Output volumeOutput(const Path& path) {
  for (const std::string_view other :
       {".ply", ".obj", ".stl", ".vtp", ".glb", ".pcd", ".vti", ".npz", ".bin", ".png", ".jpg"}) {
    if (extensionOf(path) != other) continue;
    throw InputError(concat(path,
                            ": a volume would be written here, under the name of another format. "
                            "End it in .tsdf, or save the mesh there instead."));
  }
  const auto has_signature = [](std::string_view start, uint64_t /*size*/) {
    return start.starts_with(kSignature);
  };
  return {path, {"a volume", ".tsdf", has_signature}};
}

bool isVolumeFile(const Path& path) {
  std::error_code error;
  if (extensionOf(path) == ".tsdf") return !std::filesystem::is_directory(path, error);
  if (!std::filesystem::is_regular_file(path, error)) return false;
  InputFile file(path);
  return file.size() >= kSignature.size() && textOf(file.read(0, kSignature.size())) == kSignature;
}

ContainerWriter::ContainerWriter(const Path& path) : file_(path) {
  file_.write(kSignature);
  file_.write(&kFormatVersion, sizeof kFormatVersion);
}

void ContainerWriter::add(const PackedChunk& chunk) {
  chunks_.emplace_back(chunk.info).offset = file_.position();
  file_.write(chunk.bytes.data(), chunk.bytes.size());
}

void ContainerWriter::commit(VolumeDirectory directory) {
  directory.chunks = std::move(chunks_);
  const std::string bytes = serialize(directory);
  ByteWriter trailer;
  trailer.put(uint64_t{bytes.size()}, checksumOf(bytesOf(bytes)));
  file_.write(bytes);
  file_.write(trailer.bytes());
  file_.sync();
  file_.commit();
}

ContainerReader::ContainerReader(const Path& path)
    : file_(path), format_version_(readPreamble(file_)) {
  const std::string message = damaged("its directory");
  if (file_.size() < kPreambleBytes + kTrailerBytes) throw InputError(message);
  const Bytes trailer_bytes = file_.read(file_.size() - kTrailerBytes, kTrailerBytes);
  ByteReader trailer(trailer_bytes, message);
  const auto size = trailer.get<uint64_t>();
  if (size > std::min(file_.size() - kPreambleBytes - kTrailerBytes, kMaxDirectoryBytes)) {
    throw InputError(message);
  }
  const uint64_t start = file_.size() - kTrailerBytes - size;
  const Bytes bytes = file_.read(start, size);
  if (checksumOf(bytes) != trailer.get<uint64_t>()) throw InputError(message);
  directory_ = parseDirectory({bytes, message}, format_version_);

  // The chunks must leave no byte of the file outside a checksum.
  uint64_t end = kPreambleBytes;
  for (const ChunkInfo& chunk : directory_.chunks) {
    if (chunk.offset != end || chunk.packed_bytes > start - end ||
        chunk.plain_bytes > kMaxPlainBytes || chunk.layer >= directory_.layers.size()) {
      throw InputError(message);
    }
    end += chunk.packed_bytes;
  }
  if (end != start) throw InputError(message);
}

Bytes ContainerReader::unpack(const PackedChunk& chunk) const {
  Bytes plain(chunk.info.plain_bytes);
  if (checksumOf(chunk.bytes) != chunk.info.checksum ||
      ZSTD_decompress(plain.data(), plain.size(), chunk.bytes.data(), chunk.bytes.size()) !=
          plain.size()) {
    throw InputError(damaged(concat("the chunk at byte ", chunk.info.offset)));
  }
  return plain;
}

std::string ContainerReader::damaged(std::string_view part) const {
  return concat(file_.path(), ": the volume is damaged or cut off: ", part,
                " fails its check. Copy the file again, or fuse it again.");
}

}  // namespace tsdf
