#include "fuzz.h"
#include "io/array_file.h"
#include "io/image/decoders.h"
#include "io/npy_array.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  Image image;
  mayRefuse([&] { decodeNpy(bytesOf(input), "input", image); });
  mayRefuse([&] { linesOf(NpyArray(bytesOf(input), "input", [](const NpyArray& /*any*/) {})); });
  mayRefuse([&] {
    ArrayFile stack(asFile(input));
    if (stack.header().shape.empty() || stack.header().items() == 0) return;
    const auto slices = static_cast<size_t>(stack.header().shape[0]);
    stack.open(slices, {});
    Bytes bytes;
    linesOf(stack.read(slices - 1, bytes));
  });
  // The same again as a first line of header, whose length is then right.
  const auto header_bytes = static_cast<uint16_t>(input.find('\n') + 1);
  ByteWriter file;
  file.bytes() = "\x93NUMPY";
  file.put(uint16_t{1}, header_bytes);
  decodeNpy(bytesOf(file.bytes().append(input)), "input", image);
}

}  // namespace tsdf
