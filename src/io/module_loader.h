#pragma once

// Each large library sits behind a small interface, in a module that is loaded on first use.
// Its headers stay in one file, and a run pays only for the libraries that it needs.

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "base/interface.h"
#include "rules/backend/mesh.h"
#include "sensor/image.h"
#include "volume/blocks/dense_grid.h"

namespace tsdf {

/// OpenCV's image codecs. Failures throw InputError, starting with `where`.
class ImageCodecs : public Interface {
 public:
  struct Source {
    std::string where;
    /// Called before memory is taken for the pixels.
    void (*require_size)(int64_t width, int64_t height, const std::string& where);
  };

  /// Gives one channel or four. Returns whether the file holds integers, of which only unsigned
  /// ones of 8 or 16 bits keep their type.
  virtual bool decode(std::span<const uint8_t> bytes, const Source& source, Image& image) const = 0;
  [[nodiscard]] virtual std::string encode(const Image& image, const std::string& extension,
                                           const std::string& where) const = 0;
};

/// OpenEXR. Failures throw InputError, starting with `where`.
class ExrFormat : public Interface {
 public:
  /// Gives the display window as floats, in one channel or four. The role chooses among the file's
  /// channels. Returns whether those hold integers.
  virtual bool decode(std::span<const uint8_t> bytes, const ImageCodecs::Source& source,
                      ImageRole role, Image& image) const = 0;
};

/// VTK's formats. Files pass through memory, so that they are read and written like all others.
class VtkFormats : public Interface {
 public:
  [[nodiscard]] virtual std::string encodeVtp(const Mesh& mesh, bool colored,
                                              bool in_doubles) const = 0;
  /// `name` is that of the array of distances.
  [[nodiscard]] virtual std::string encodeVti(const DenseGrid& grid,
                                              const std::string& name) const = 0;

  // These throw InputError, starting with `where`.
  /// Reads positions and triangles only.
  [[nodiscard]] virtual Mesh decodeVtp(const std::string& bytes,
                                       const std::string& where) const = 0;
  /// The truncation is 0 if the file does not give it.
  [[nodiscard]] virtual DenseGrid decodeVti(const std::string& bytes,
                                            const std::string& where) const = 0;
};

/// A zip file on the disk. Any thread may use it.
class ZipFile : public Interface {
 public:
  struct Facts {
    uint64_t bytes;
    bool is_compressed;
  };
  using Visitor = std::function<void(std::span<const uint8_t>)>;

  /// The paths of its files, with slashes.
  [[nodiscard]] virtual const std::vector<std::string>& names() const = 0;

  // These throw InputError if the file is not there, or damaged.
  [[nodiscard]] virtual Facts factsOf(const std::string& name) const = 0;
  /// Refuses a file of over `max_bytes` before it unpacks any of it.
  [[nodiscard]] virtual std::string read(const std::string& name, uint64_t max_bytes) const = 0;
  /// Gives the file from start to end, and no more bytes than its facts state.
  virtual void forEachPiece(const std::string& name, const Visitor& visit) const = 0;
  /// It does not check the checksum. For a compressed file, the offset must be 0.
  [[nodiscard]] virtual Array<uint8_t> readPart(const std::string& name, uint64_t offset,
                                                size_t count) const = 0;
};

/// Zip archives. libzip is in a module because it loads a cryptography library.
class ZipArchives : public Interface {
 public:
  using Members = std::map<std::string, std::string>;

  /// Throws InputError.
  [[nodiscard]] virtual std::unique_ptr<ZipFile> open(const Path& path) const = 0;
  /// Returns nothing if `should_stop` has ended it.
  [[nodiscard]] virtual std::string pack(const Members& members,
                                         std::function<bool()> should_stop) const = 0;
  /// Returns the members that `names` lists. Throws InputError, starting with `where`, also for
  /// one of over `max_bytes`.
  [[nodiscard]] virtual Members unpack(std::span<const uint8_t> bytes,
                                       const std::vector<std::string>& names, uint64_t max_bytes,
                                       const std::string& where) const = 0;
};

/// Fields of a cloud's points, by their names in lower case. A packed `rgb` or `rgba` is its bits.
using CloudColumns = std::map<std::string, std::vector<double>, std::less<>>;

/// PCL's reader of binary PCD files.
class CloudFormats : public Interface {
 public:
  /// The file must have passed checkPcd(). Fills the columns that are there already, and returns
  /// what went wrong, or nothing.
  [[nodiscard]] virtual std::string readPcd(const Path& path, CloudColumns& columns) const = 0;
};

/// A video's frames, from first to last.
class VideoStream : public Interface {
 public:
  /// Takes the next frame into four 8-bit channels, at the size that `image` has, or if that is
  /// empty at its own. False at the end. Throws InputError for a frame that is damaged, or whose
  /// colours cannot be converted.
  virtual bool next(Image& image) = 0;
};

/// FFmpeg's decoding of MP4 files.
class VideoCodecs : public Interface {
 public:
  /// Null if the file is no video that can be decoded.
  [[nodiscard]] virtual std::unique_ptr<VideoStream> open(const Path& file) const = 0;
};

/// The tables of a ROS 2 .db3 file. Failures throw InputError.
class BagDatabase : public Interface {
 public:
  /// An open file, which must outlive the database.
  struct File {
    std::FILE* stream = nullptr;
    uint64_t bytes = 0;
  };
  struct TopicRow {
    int64_t id;
    std::string name;
    std::string type;
    std::string serialization;
  };
  struct MessageRow {
    int64_t id;
    int64_t topic_id;
    int64_t time_ns;
    std::span<const uint8_t> bytes;
  };

  [[nodiscard]] virtual std::vector<TopicRow> topics() const = 0;
  /// Returns false if the table ends early.
  virtual bool forEachMessage(const std::function<void(const MessageRow&)>& visit) const = 0;
  /// `bytes` has the message's length. Any thread may call it.
  virtual void readMessage(int64_t id, std::span<uint8_t> bytes) const = 0;
};

/// SQLite, LZ4 and bzip2, which only ROS recordings need.
class BagLibraries : public Interface {
 public:
  /// `log` is the write-ahead log, and may have no bytes. Errors start with `where`.
  [[nodiscard]] virtual std::unique_ptr<BagDatabase> openDatabase(
      BagDatabase::File database, BagDatabase::File log, const std::string& where) const = 0;
  /// These return how many bytes came before the end or a cut, or 0 for damaged data.
  [[nodiscard]] virtual size_t unpackLz4(std::span<const uint8_t> packed,
                                         std::span<uint8_t> unpacked) const = 0;
  [[nodiscard]] virtual size_t unpackBz2(std::span<const uint8_t> packed,
                                         std::span<uint8_t> unpacked) const = 0;
};

/// LASzip.
class LazFormat : public Interface {
 public:
  struct Point {
    /// The coordinates, before the header's scale and offset.
    Int3 steps;
    std::array<uint16_t, 3> color;
    int classification;
    bool is_withheld;
  };
  using Visitor = std::function<void(const Point&)>;

  /// Throws InputError unless the file has `count` points.
  virtual void forEachPoint(const Path& path, uint64_t count, const Visitor& visit) const = 0;
};

/// These throw ResourceError if the module cannot be loaded.
const ImageCodecs& imageCodecs();
const ExrFormat& exrFormat();
const VideoCodecs& videoCodecs();
const CloudFormats& cloudFormats();
const VtkFormats& vtkFormats();
const ZipArchives& zipArchives();
const BagLibraries& bagLibraries();
const LazFormat& lazFormat();

}  // namespace tsdf

/// What each module exports: its implementation of one of the interfaces.
#ifdef _WIN32
extern "C" __declspec(dllexport) const tsdf::Interface* tsdfModule();
#else
extern "C" const tsdf::Interface* tsdfModule();
#endif
