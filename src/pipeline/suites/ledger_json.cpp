#include "pipeline/suites/digest_file.h"

#include <algorithm>
#include <cmath>

#include "volume/blocks/summary.h"
#include "volume/frames/settings.h"

namespace tsdf {

constexpr std::array<std::string_view, 3> namesOf(FrameKind /*tag*/) {
  return {"uint16", "float32", "scan"};
}

std::vector<const Ledger::value_type*> inListedOrder(const Ledger& ledger) {
  std::vector<const Ledger::value_type*> frames;
  for (const auto& frame : ledger) frames.push_back(&frame);
  // Shorter labels come first, so that 9 is before 10.
  std::ranges::stable_sort(frames, {}, [](const Ledger::value_type* frame) {
    const std::string_view label = frame->second.label;
    return std::tuple(label.size(), label, arrayOf(frame->first.pose().translation_m));
  });
  return frames;
}

Json jsonOf(const Ledger& ledger) {
  Json frames = Json::array();
  for (const Ledger::value_type* frame : inListedOrder(ledger)) {
    const auto& [record, entry] = *frame;
    frames.push_back(
        {{"name", entry.label},
         {"times", entry.times},
         {"kind", nameOf(std::min(record.kind, FrameKind::kScan))},
         {"width", record.width},
         {"height", record.height},
         {"pose", record.world_from_sensor},
         {"intrinsics", record.intrinsics},
         {"depth_scale", record.units_per_m},
         {"min_depth", record.min_depth_m},
         {"max_depth", std::isinf(record.max_depth_m) ? Json() : Json(record.max_depth_m)},
         {"noise", record.noise_m},
         {"data_hash", record.content.text()},
         {"color_hash", record.has_color != 0 ? Json(record.color.text()) : Json()}});
  }
  return frames;
}

Ledger ledgerOf(const Json& frames) {
  const auto hash_of = [](const Json& text) {
    const std::optional<Hash> hash = Hash::parse(text.get<std::string>());
    if (!hash)
      throw InputError(concat(text.dump(), " is not a hash. Restore the file, or make it anew."));
    return *hash;
  };
  Ledger ledger;
  for (const Json& frame : frames) {
    const Json* color = findKey(frame, "color_hash");
    const Json* max_depth = findKey(frame, "max_depth");
    const FrameRecord record{hash_of(frame.at("data_hash")),
                             color != nullptr ? hash_of(*color) : Hash{},
                             parseName<FrameKind>(frame.at("kind").get<std::string>(), "kind"),
                             frame.at("width"),
                             frame.at("height"),
                             color != nullptr ? 1U : 0U,
                             frame.at("pose").get<std::array<double, 12>>(),
                             frame.at("intrinsics").get<std::array<double, 4>>(),
                             frame.at("depth_scale"),
                             frame.at("min_depth"),
                             max_depth != nullptr ? max_depth->get<double>() : DepthRange().max_m,
                             frame.value("noise", 0.0)};
    ledger[record].add(frame.at("times"), frame.at("name").get<std::string>());
  }
  return ledger;
}

}  // namespace tsdf
