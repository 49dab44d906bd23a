#include "io/array_file.h"

#include <algorithm>

#include "base/message.h"
#include "io/module_loader.h"
#include "volume/store/disk_file.h"

namespace tsdf {
namespace {

constexpr uint64_t kMostArrayHeaderBytes = 1 << 16;
constexpr uint64_t kMostArrayBytes = uint64_t{64} << 30;
/// An array of at most this size is copied to memory. A larger one is handled in such pieces.
constexpr uint64_t kArrayPieceBytes = 1 << 21;

}  // namespace

ArrayFile::ArrayFile(const Path& path) : path_(path) {
  InputFile file(path);
  takeHeader(file.read(0, std::min(file.size(), kMostArrayHeaderBytes)), file.size());
  read_ = [path, start = header_.data_start](uint64_t offset, size_t count) {
    return InputFile(path).read(start + offset, count);
  };
}

ArrayFile::ArrayFile(std::shared_ptr<const ZipFile> zip, const std::string& name, Path path)
    : path_(std::move(path)), zip_(std::move(zip)), name_(name) {
  const uint64_t file_bytes = zip_->factsOf(name).bytes;
  takeHeader(zip_->readPart(name, 0, std::min(file_bytes, kMostArrayHeaderBytes)), file_bytes);
  if (header_.data_start + data_bytes_ != file_bytes)
    throw InputError(concat(path_, ": the array is shorter than its file. Save it again."));
  read_ = [zip = zip_, name, start = header_.data_start](uint64_t offset, size_t count) {
    return zip->readPart(name, start + offset, count);
  };
}

void ArrayFile::takeHeader(std::span<const uint8_t> start, uint64_t file_bytes) {
  const std::string where = concat(path_, ": the array");
  header_ = NpyHeader(start, where);
  std::erase(header_.shape, 1);
  data_bytes_ = header_.dataBytesIn(file_bytes, where);
  if (data_bytes_ <= kMostArrayBytes) return;
  throw InputError(concat(where, " holds ", bytesText(static_cast<double>(data_bytes_)),
                          ", and the limit is ", bytesText(kMostArrayBytes),
                          ". Save the frames in several files."));
}

void ArrayFile::open(size_t slices, const Path& scratch) {
  slices_ = slices;
  if (zip_) {
    const Writer write = zip_->factsOf(name_).is_compressed ? startCopy(scratch) : Writer();
    uint64_t at = 0;
    zip_->forEachPiece(name_, [&](std::span<const uint8_t> piece) {
      const uint64_t first = std::clamp(header_.data_start, at, at + piece.size());
      if (write && first < at + piece.size())
        write(first - header_.data_start, piece.subspan(first - at));
      at += piece.size();
    });
  }
  if (header_.fortran_order && slices > 1) gatherSlices(scratch);
}

ArrayFile::Writer ArrayFile::startCopy(const Path& scratch) {
  if (data_bytes_ <= kArrayPieceBytes) {
    const auto copy = std::make_shared<Bytes>(data_bytes_);
    read_ = [copy](uint64_t offset, size_t count) {
      return Bytes(copy->data() + offset, copy->data() + offset + count);
    };
    return [copy](uint64_t offset, std::span<const uint8_t> bytes) {
      std::ranges::copy(bytes, copy->data() + offset);
    };
  }
  std::error_code error;
  const Path folder = scratch.empty() ? std::filesystem::temp_directory_path(error) : scratch;
  if (std::filesystem::space(folder, error).available < data_bytes_) {
    throw ResourceError(Message(path_, ": unpacking it needs ",
                                bytesText(static_cast<double>(data_bytes_)), " in ", folder,
                                ". Make room there, or name another disk with {scratch}."));
  }
  const std::shared_ptr<DiskFile> copy = DiskFile::scratchIn(folder);
  read_ = [copy](uint64_t offset, size_t count) {
    Bytes bytes(count);
    copy->read(offset, bytes.data(), count);
    return bytes;
  };
  return [copy](uint64_t offset, std::span<const uint8_t> bytes) {
    copy->write(offset, bytes.data(), bytes.size());
  };
}

/// In Fortran's order the slices are interleaved item by item, so each is spread over all the file.
void ArrayFile::gatherSlices(const Path& scratch) {
  const Reader interleaved = read_;
  const Writer write = startCopy(scratch);
  const size_t item_bytes = header_.item_bytes;
  const uint64_t slice_bytes = data_bytes_ / slices_;
  const uint64_t step_bytes = std::max<uint64_t>(kArrayPieceBytes / slices_ / 8, 1) * 8;
  for (uint64_t first = 0; first < slice_bytes; first += step_bytes) {
    Bytes part(std::min(step_bytes, slice_bytes - first));
    const Bytes piece = interleaved(first * slices_, part.size() * slices_);
    for (size_t slice = 0; slice < slices_; ++slice) {
      for (size_t at = 0; at < part.size(); at += item_bytes)
        std::copy_n(&piece[at * slices_ + slice * item_bytes], item_bytes, &part[at]);
      write(slice * slice_bytes + first, part);
    }
  }
}

NpyArray ArrayFile::read(size_t slice, Bytes& bytes) const {
  const uint64_t slice_bytes = data_bytes_ / slices_;
  bytes = read_(slice * slice_bytes, slice_bytes);
  NpyArray array(header_, bytes);
  if (slices_ > 1) array.shape.erase(array.shape.begin());
  return array;
}

}  // namespace tsdf
