#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfStdIO.h>

#include <IexBaseExc.h>
#include <functional>

#include "io/module_loader.h"

namespace tsdf {
namespace {

/// The channel "ViewLayer.Depth.Z" has the layer ".viewlayer.depth." and the leaf "z".
struct Channel {
  int part = 0;
  std::string name;
  std::string layer;
  std::string leaf;
  bool holds_integers = false;

  [[nodiscard]] bool isIn(std::string_view word) const {
    return layer.find(concat(".", word, ".")) != std::string::npos;
  }
};
using Channels = std::vector<Channel>;
using Rule = std::function<bool(const Channel&)>;

/// Lists each part's channels against the alphabet, which puts red before green and blue. Alpha is
/// left out unless there is nothing else.
Channels channelsOf(const Imf::MultiPartInputFile& file) {
  Channels all;
  for (int part = 0; part < file.parts(); ++part) {
    const Imf::Header& header = file.header(part);
    const std::string prefix = file.parts() > 1 ? "." + header.name() + "." : ".";
    for (auto it = header.channels().begin(); it != header.channels().end(); ++it) {
      const std::string path = lowerCase(prefix + it.name());
      const size_t leaf = path.rfind('.') + 1;
      all.push_back({part, it.name(), path.substr(0, leaf), path.substr(leaf),
                     it.channel().type == Imf::UINT});
    }
  }
  std::ranges::reverse(all);
  if (all.size() > 1)
    std::erase_if(all, [](const Channel& channel) { return channel.leaf == "a"; });
  return all;
}

/// The rules for finding a role's channels, from the surest to the loosest.
std::vector<Rule> rulesFor(ImageRole role, const Channels& all) {
  if (role == ImageRole::kDepth) {
    // A Z beside an X belongs to a normal or a position.
    const auto is_lone_z = [&all](const Channel& z) {
      return z.leaf == "z" && std::ranges::none_of(all, [&](const Channel& x) {
               return x.leaf == "x" && x.layer == z.layer;
             });
    };
    return {[](const Channel& c) { return c.layer == "." && c.leaf == "z"; },
            [](const Channel& c) { return c.leaf == "depth" || c.isIn("depth"); }, is_lone_z,
            [](const Channel& /*any*/) { return true; }};
  }
  const auto is_primary = [](const Channel& c) {
    return c.leaf == "r" || c.leaf == "g" || c.leaf == "b";
  };
  return {[=](const Channel& c) { return is_primary(c) && c.layer == "."; },
          [=](const Channel& c) { return is_primary(c) && c.isIn("combined"); }, is_primary,
          [](const Channel& c) { return c.leaf != "z"; }};
}

/// Returns one channel, or the red, green and blue of one layer.
Channels chooseChannels(const Channels& all, ImageRole role, const std::string& where) {
  Channels chosen;
  for (const Rule& rule : rulesFor(role, all)) {
    if (chosen.empty()) std::ranges::copy_if(all, std::back_inserter(chosen), rule);
  }
  std::string leaves;
  for (const Channel& channel : chosen)
    leaves += channel.layer == chosen[0].layer ? channel.leaf : "?";
  if (chosen.size() == 1 || (chosen.size() == 3 && leaves == "rgb")) return chosen;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min<size_t>(all.size(), 12); ++i) names.push_back(all[i].name);
  throw InputError(concat(where, ": it is not clear which of the channels ", join(names, ", "),
                          " to read. Save depth as Z, colour as R, G and B, and a mask as Y."));
}

/// The width and height of a window, if an image may have them.
Imath::V2i sizeOf(const Imath::Box2i& window, const ImageCodecs::Source& source) {
  source.require_size(int64_t{window.max.x} - window.min.x + 1,
                      int64_t{window.max.y} - window.min.y + 1, source.where);
  return window.size() + Imath::V2i(1);
}

/// The file stores its data window. Pixels of the display window outside that are 0.
void readChannels(Imf::InputPart& part, const Channels& channels, const ImageCodecs::Source& source,
                  Image& image) {
  const Imath::Box2i data = part.header().dataWindow();
  const Imath::Box2i display = part.header().displayWindow();
  const Imath::V2i data_size = sizeOf(data, source);
  const Imath::V2i display_size = sizeOf(display, source);
  const int floats_per_pixel = channels.size() == 1 ? 1 : 4;
  std::vector<float> stored(static_cast<size_t>(data_size.x) * data_size.y * floats_per_pixel);
  Imf::FrameBuffer slices;
  for (size_t i = 0; i < channels.size(); ++i) {
    slices.insert(channels[i].name,
                  Imf::Slice::Make(Imf::FLOAT, &stored[i], data, sizeof(float) * floats_per_pixel));
  }
  part.setFrameBuffer(slices);
  part.readPixels(data.min.y, data.max.y);

  image.reshape(display_size.x, display_size.y, ChannelType::kFloat32, floats_per_pixel);
  std::fill_n(image.data<float>(), image.pixels() * floats_per_pixel, 0.0F);
  if (!data.intersects(display)) return;
  const int left = std::max(data.min.x, display.min.x);
  const int columns = std::min(data.max.x, display.max.x) - left + 1;
  for (int y = std::max(data.min.y, display.min.y); y <= std::min(data.max.y, display.max.y); ++y) {
    const auto start_in = [&](const Imath::Box2i& window, int64_t width) {
      return ((y - window.min.y) * width + (left - window.min.x)) * floats_per_pixel;
    };
    std::copy_n(stored.data() + start_in(data, data_size.x), columns * floats_per_pixel,
                image.data<float>() + start_in(display, display_size.x));
  }
}

class OpenExr final : public ExrFormat {
 public:
  bool decode(std::span<const uint8_t> bytes, const ImageCodecs::Source& source, ImageRole role,
              Image& image) const override {
    try {
      Imf::StdISStream stream;
      stream.str({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
      Imf::MultiPartInputFile file(stream);
      const Channels channels = chooseChannels(channelsOf(file), role, source.where);
      Imf::InputPart part(file, channels[0].part);
      readChannels(part, channels, source, image);
      return channels[0].holds_integers;
    } catch (const Iex::BaseExc& error) {
      throw InputError(concat(source.where, ": the EXR file is damaged or cut off (", error.what(),
                              "). Copy or render it again."));
    }
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::OpenExr format;
  return &format;
}
