#include "io/npy_array.h"

#include <bit>
#include <charconv>
#include <cmath>

#include "base/binary.h"
#include "base/file.h"

namespace tsdf {
namespace {

constexpr const char* kNpyDamage = " is cut off or damaged. Copy or save it again.";

/// Returns what follows the key in the header's Python dictionary.
std::string_view valueOf(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
  return start == std::string_view::npos ? "" : header.substr(start);
}

float fromHalf(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  if (exponent == 31) return std::nanf("");
  const auto digits = static_cast<float>((bits & 1023) + (exponent > 0 ? 1024 : 0));
  return std::ldexp((bits & 0x8000) != 0 ? -digits : digits, std::max(exponent, 1) - 25);
}

}  // namespace

NpyHeader::NpyHeader(std::span<const uint8_t> start, const std::string& where) {
  ByteReader in(start, where + kNpyDamage);
  if (textOf(in.take(kNpySignature.size())) != kNpySignature) in.fail();
  const bool has_short_header = in.take(2)[0] == 1;
  const auto header = textOf(in.take(has_short_header ? in.get<uint16_t>() : in.get<uint32_t>()));
  const std::string_view type = valueOf(header, "descr");
  for (const std::string_view known :
       {"f2", "f4", "f8", "u1", "u2", "u4", "u8", "i2", "i4", "i8", "b1"}) {
    if (type.size() < 5 || type.substr(2, 2) != known || type[4] != type[0]) continue;
    kind = known[0];
    item_bytes = known[1] - '0';
    big_endian = type[1] == '>';
  }
  if (kind == 0)
    throw InputError(where + " has a type that is not a plain number. Save it as float32.");
  fortran_order = valueOf(header, "fortran_order").starts_with("True");
  const std::string_view sides = valueOf(header, "shape");
  shape = wholeNumbers(sides.substr(0, sides.find(')')));
  if (!sides.starts_with('(')) in.fail();
  data_start = start.size() - in.left();
}

double NpyHeader::items() const {
  double count = 1;
  for (const int64_t side : shape) count *= static_cast<double>(side);
  return count;
}

uint64_t NpyHeader::dataBytesIn(uint64_t file_bytes, const std::string& where) const {
  const double bytes = items() * static_cast<double>(item_bytes);
  if (!(bytes <= std::min(static_cast<double>(file_bytes - data_start), 0x1p53)))
    throw InputError(where + kNpyDamage);
  return static_cast<uint64_t>(bytes);
}

NpyArray::NpyArray(std::span<const uint8_t> file, const std::string& where,
                   const std::function<void(const NpyArray&)>& check)
    : NpyHeader(file, where) {
  check(*this);
  data = file.subspan(data_start, dataBytesIn(file.size(), where));
}

double NpyArray::at(size_t index) const {
  uint64_t bits = 0;
  for (size_t i = 0; i < item_bytes; ++i)
    bits = bits << 8 | data[index * item_bytes + (big_endian ? i : item_bytes - 1 - i)];
  const size_t spare = 64 - 8 * item_bytes;
  if (kind == 'i') return static_cast<double>(static_cast<int64_t>(bits << spare) >> spare);
  if (kind != 'f') return static_cast<double>(bits);
  if (item_bytes == 2) return fromHalf(bits);
  return item_bytes == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                         : std::clamp(std::bit_cast<double>(bits), -1e38, 1e38);
}

double NpyArray::inRowOrder(size_t index) const {
  if (!fortran_order) return at(index);
  size_t place = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    place = place * shape[axis] + index % shape[axis];
  return at(place);
}

std::string linesOf(const NpyArray& array) {
  std::span<const int64_t> shape = array.shape;
  while (shape.size() > 2 && shape[0] == 1) shape = shape.subspan(1);
  std::string text;
  for (size_t i = 0; i < array.count(); ++i) {
    const size_t per_line = array.count() / (shape.size() > 1 ? shape[0] : 1);
    text += exactText(array.inRowOrder(i)) + ((i + 1) % per_line == 0 ? "\n" : " ");
  }
  return text;
}

std::string readArrayAsText(const Path& path) {
  constexpr uint64_t kMostBytes = uint64_t{1} << 27;
  constexpr uint64_t kMostNumbers = 16'000'000;
  const Bytes bytes = readFile(path, kMostBytes);
  return linesOf(NpyArray(bytes, concat(path, ": the array"), [&](const NpyArray& header) {
    if (header.items() <= kMostNumbers) return;
    throw InputError(concat(path, ": the array has more than ", countText(kMostNumbers, "number"),
                            ", which is the limit for a table. Check that it is the right file."));
  }));
}

std::vector<int64_t> wholeNumbers(std::string_view text) {
  std::vector<int64_t> numbers;
  for (size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string_view::npos;) {
    at = std::from_chars(text.data() + at, text.data() + text.size(), numbers.emplace_back()).ptr -
         text.data();
  }
  return numbers;
}

}  // namespace tsdf
